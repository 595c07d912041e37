/** The usual rule of thumb for English and JSON. A model's own tokenizer will differ somewhat. */
const CHARACTERS_PER_TOKEN = 4

/** Of what a model is shown of a tool: the name, the description and the input schema. */
export function contextTokens(entry: unknown): number {
  const { name, description, inputSchema } = Object(entry)
  return Math.ceil(JSON.stringify({ name, description, inputSchema }).length / CHARACTERS_PER_TOKEN)
}
