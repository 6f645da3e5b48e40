import { copyFileSync, existsSync, globSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { check } from "mcpwire";
import { expect, onTestFinished, test } from "vitest";
import { generatedPages } from "../pkg-scripts/derived.ts";
import { blocks } from "./support/guides.js";
import { startPlayground, succeed } from "./support/processes.js";

const pages = globSync(["README.md", "docs/**/*.md"]).map((path) => ({
  path,
  text: readFileSync(path, "utf8"),
}));

test.each(Object.entries(await generatedPages()))("%s says what the Rust says", (path, expected) => {
  expect(readFileSync(path, "utf8"), `${path} is stale. Run \`npm run docs\`.`).toBe(expected);
});

test("every TypeScript example type-checks", async () => {
  const folder = "target/doc-examples";
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  for (const { path, text } of pages) {
    for (const [index, code] of blocks(text, "ts").entries())
      writeFileSync(`${folder}/${path.replace(/\.md$/, "").replaceAll("/", "-")}-${index}.ts`, code);
  }
  copyFileSync("tests/support/login.ts", `${folder}/login.ts`);
  writeFileSync(`${folder}/tsconfig.json`, '{"extends": "../../tsconfig.json", "include": ["."]}');
  expect(await succeed("node_modules/.bin/tsc", ["--project", folder, "--listFiles"])).toContain(
    "README-1.ts",
  );
});

test("every JSON example is a config with no findings", () => {
  const configs = pages.flatMap(({ text }) => blocks(text, "json"));
  expect(configs.length).toBeGreaterThan(0);
  for (const config of configs) expect(check(config).diagnostics, config).toEqual([]);
});

test("the README's clients each get an answer from npm start", async () => {
  const started = await startPlayground();
  onTestFinished(started.close);
  const answers = [];
  for (const client of blocks(readFileSync("README.md", "utf8"), "ts")) {
    const input = client.replace("http://127.0.0.1:8787/v1", started.relayUrl);
    answers.push(await succeed("node", ["--input-type=module-typescript"], { input }));
  }
  expect(answers).toEqual([
    expect.stringContaining('"plan":"pro"'),
    expect.stringContaining('"plan":"enterprise"'),
  ]);
});

const prose = (text) => text.replace(/^```[\s\S]*?^```/gm, "");
const linksOf = ({ path, text }) =>
  [...prose(text).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].map(([, file, anchor]) => ({
    file: file ? join(dirname(path), file) : path,
    anchor,
  }));

/** As GitHub makes them from the headings. */
const anchorsOf = (file) =>
  [...prose(readFileSync(file, "utf8")).matchAll(/^#+ (.+)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test("every link leads to a file, and to a heading in it", () => {
  const broken = pages.flatMap((page) =>
    linksOf(page)
      .filter(({ file, anchor }) => !existsSync(file) || (anchor && !anchorsOf(file).includes(anchor)))
      .map((link) => ({ page: page.path, ...link })),
  );
  expect(broken).toEqual([]);
});

test("the README links to every page", () => {
  const linked = linksOf(pages.find(({ path }) => path === "README.md")).map(({ file }) => file);
  expect(globSync("docs/**/*.md").filter((path) => !linked.includes(path))).toEqual([]);
});
