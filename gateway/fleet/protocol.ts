// What gateways say to each other, on their main listeners. All of it is sealed with a key that comes from `signing_keys`.

export const ASK_PATH = '/fleet/v1/ask'
/** On an MCP request that one gateway has handed to another. */
export const PASS_HEADER = 'remit-fleet-pass'

/** Something that only one gateway holds, such as a session or an open question: its kind, and then its names. */
export type Subject = [kind: string, ...names: (string | number)[]]

/** It is sealed for one gateway's id. Without a subject it only asks whether that gateway is there. */
export interface Inquiry {
  nonce: string
  subject?: Subject
}

/** It is sealed for the inquiry's nonce. */
export interface Reply {
  /** 0 if the gateway does not hold the subject. Of several that do, the highest claim wins. */
  claim: number
  /** The certificate of its listener, in PEM. */
  certificate?: string
}
