// Writes over a user's file so that a failure leaves it as it was.

import { randomBytes } from "node:crypto";
import {
  closeSync,
  fchmodSync,
  fchownSync,
  fstatSync,
  fsyncSync,
  ftruncateSync,
  lstatSync,
  openSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { dirname, join, resolve } from "node:path";
import { cannot } from "./failures.js";

/** The folder takes no new file, the owner cannot be given, or the file is a mount point. */
const CANNOT_SWAP = ["EACCES", "EPERM", "EROFS", "EINVAL", "ENOTSUP", "EBUSY", "EXDEV"];
const STOPS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Keeps the mode, the owner and the links. Makes the file if there is none. */
export function replaceFile(path: string, content: string | Buffer): void {
  holdSignals();
  try {
    const old = statSync(path, { throwIfNoEntry: false });
    if (!old) swap(destination(path), Buffer.from(content));
    else if (old.isFile()) replace(realpathSync.native(path), old, Buffer.from(content));
    else writeFileSync(path, content);
  } catch (error) {
    throw cannot("write", path, error);
  }
}

/** A listener runs only between synchronous steps, so no signal stops a write half-way. */
export function holdSignals(): void {
  for (const signal of STOPS)
    if (process.listenerCount(signal) === 0) process.once(signal, () => process.kill(process.pid, signal));
}

/** Where a link leads whose file does not exist yet. */
function destination(path: string): string {
  if (!lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) return path;
  return destination(resolve(realpathSync.native(dirname(path)), readlinkSync(path)));
}

function replace(path: string, old: Stats, bytes: Buffer): void {
  // A rename would replace even a file that is read-only.
  closeSync(openSync(path, "r+"));
  if (old.nlink > 1) overwrite(path, bytes);
  else {
    try {
      swap(path, bytes, old);
    } catch (error) {
      if (!CANNOT_SWAP.includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
      overwrite(path, bytes);
    }
  }
}

/** Writes a new file, and gives it the name once it is whole. */
function swap(path: string, bytes: Buffer, old?: Stats): void {
  const draft = join(dirname(path), `.mcpwire-${randomBytes(6).toString("hex")}.tmp`);
  const file = openSync(draft, "wx", old ? 0o600 : 0o666);
  try {
    try {
      writeFileSync(file, bytes);
      if (old) copyAccess(old, file);
      fsyncSync(file);
    } finally {
      closeSync(file);
    }
    renameSync(draft, path);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}

function copyAccess({ uid, gid, mode }: Stats, file: number): void {
  const own = fstatSync(file);
  if (own.uid !== uid || own.gid !== gid) fchownSync(file, uid, gid);
  // Second, since a change of owner clears the set-ID bits.
  fchmodSync(file, mode & 0o7777);
}

/** Writes into the file itself, and puts the old bytes back if that fails. */
function overwrite(path: string, bytes: Buffer): void {
  const [before, file] = [readFileSync(path), openSync(path, "r+")];
  let written = 0;
  try {
    while (written < bytes.length)
      written += writeSync(file, bytes, written, bytes.length - written, written);
    ftruncateSync(file, bytes.length);
    written = Math.max(written, before.length);
    fsyncSync(file);
  } catch (error) {
    ftruncateSync(file, before.length);
    // Only what was changed, since a size limit refuses a write past it.
    writeFileSync(file, before.subarray(0, written));
    throw error;
  } finally {
    closeSync(file);
  }
}
