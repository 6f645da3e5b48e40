// The manual's guide to a web app, run as it is written: Chromium, with the relay on Node and in workerd.

import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { startDemoMcp } from "../servers/demo-mcp.ts";
import { launchChromium, openPage } from "../support/browser.js";
import { openStream, startFakeProvider } from "../support/fake-provider.js";
import { examples, follow, serveExample, startGuide } from "../support/guides.js";
import { APIS, modelFrames } from "../support/model-apis.js";

const CRM_TOKEN = "your-crm-token";
const [browser, model] = await Promise.all([launchChromium(), startFakeProvider()]);
afterAll(() => Promise.all([browser.close(), model.close()]));

const framesFor = (request, response) => {
  expect(request.body.model).toBe("gpt-5.4");
  return modelFrames({ ...request, body: { ...request.body, model: "gpt" } }, response);
};

const RELAYS = {
  async serve(origins) {
    const project = follow("web-app", origins);
    project.save("worker.ts", "ts");
    project.save(".dev.vars", "ini");
    return (await project.serve()).url;
  },
  async workerd(origins) {
    const bindings = { OPENAI_API_KEY: "invented-api-key", CRM_TOKEN };
    const options = { origins, bindings, handleStructuredLogs() {} };
    const { url, miniflare } = await startGuide("web-app", {}, options);
    onTestFinished(() => miniflare.dispose());
    return url;
  },
};

describe.each(Object.entries(RELAYS))("on %s", (_, startRelay) => {
  /** A blank page of the app, whose script at `url` is the guide's example of that number. */
  async function openApp(index) {
    const origins = { "https://api.openai.com": model.url };
    const [crm, app] = await Promise.all([
      startDemoMcp({ token: CRM_TOKEN }),
      serveExample(() => examples("web-app", "ts", origins)[index]),
    ]);
    origins["https://app.example.com"] = app.url;
    origins["https://crm.example.com"] = new URL(crm.url).origin;
    origins["https://relay.example.com"] = await startRelay(origins);
    const page = await openPage(browser, `${app.url}/dist/index.js`);
    onTestFinished(() => Promise.all([page.close(), crm.close(), app.close()]));
    const logIn = () => page.evaluate('document.cookie = "ann:1; path=/"');
    return { page, crm, logIn, url: app.url };
  }

  test("the page needs a login, and asks before a plan changes", async () => {
    model.reset((request, response) => framesFor(request, response)?.join(""));
    const { page, crm, logIn, url } = await openApp(1);
    const refused = page.waitForResponse((reply) => reply.status() === 401);
    await page.goto(url);
    await refused;
    expect(model.requests).toEqual([]);

    const asked = [];
    page.on("dialog", (dialog) => {
      asked.push([dialog.message(), [...crm.calls]]);
      return dialog.accept();
    });
    await logIn();
    await page.goto(url);
    await page.getByText('"plan":"enterprise"').waitFor();
    expect(asked).toEqual([[expect.stringContaining("Run change_plan with {"), []]]);
    expect(crm.calls).toEqual(["change_plan"]);
    expect(JSON.stringify(model.requests)).not.toContain(CRM_TOKEN);
  });

  test("a page that is reloaded in mid-answer shows the whole answer, and nothing runs twice", async () => {
    const reloaded = Promise.withResolvers();
    model.reset(async (request, response) => {
      const frames = framesFor(request, response);
      if (APIS.gpt.read(request.body).messages[0].role !== "tool") return frames.join("");
      const begun = frames.findIndex((frame) => frame.includes("output_text.delta")) + 1;
      openStream(response).write(frames.slice(0, begun).join(""));
      await reloaded.promise;
      response.end(frames.slice(begun).join(""));
    });
    const { page, crm, logIn, url } = await openApp(2);
    await logIn();
    await page.goto(url);
    await page.getByText(/^The/).waitFor();
    await page.reload();
    await page.getByText(/^The/).waitFor();
    reloaded.resolve();
    await page.waitForFunction('!sessionStorage.getItem("response")');
    expect(await page.textContent("body")).toBe(
      `The tool's answer: {"name":"Example Customer","plan":"pro"}`,
    );
    expect([model.requests.length, crm.calls]).toEqual([2, ["get_customer"]]);
  });
});
