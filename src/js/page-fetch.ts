// A browser fails a request in the same way whether the server is down or CORS forbids its reply.

/** Tells the two apart by asking again with no headers, for a reply that need not be read. */
export async function fetchFromPage(request: Request): Promise<Response> {
  try {
    return await fetch(request);
  } catch (error) {
    const { url, signal } = request;
    const opaque = fetch(url, { method: "HEAD", mode: "no-cors", credentials: "omit", signal });
    // The core knows these words.
    throw (await opaque.catch(() => undefined)) ? new Error("its reply was withheld by CORS") : error;
  }
}
