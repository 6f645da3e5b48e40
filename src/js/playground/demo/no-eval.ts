// Zod tries `new Function` as soon as a schema is made, which the page's Content-Security-Policy reports.

import { z } from "zod";

z.config({ jitless: true });
