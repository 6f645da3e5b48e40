/** What `npm start` runs beside the page. */
export interface Local {
  relayUrl: string;
  token: string;
  demoServerUrl: string;
  isScripted: boolean;
  usesOpenAi: boolean;
}

declare const LOCAL: Local | undefined;

/** Undefined in the static build. */
export const local = LOCAL;
