// Mends the slips of typing in the few words on which a limit turns. A word stays one word, so positions still match.

const KEY_WORDS =
  `change changes changing modify modifying anything nothing everything touch touching commit commits committing
  delete deleting remove install installing dependencies dependency packages without asking before create files please
  subagents migrations approval permission editing`.split(/\s+/)
/** Real words that are one slip away from a key word. */
const REAL_WORDS = new Set(
  'ouch flies file fils fies fills lease pleas crate cerate noting hanging hanges package subagent migration'.split(
    ' ',
  ),
)

/** Two neighbouring letters swapped, one dropped, or one doubled. A wrong letter too often makes another word. */
function slipsOf(word: string): string[] {
  return [...word].flatMap((letter, at) => {
    const [before, after] = [word.slice(0, at), word.slice(at + 1)]
    return [before + after, before + letter + letter + after, before + after.slice(0, 1) + letter + after.slice(1)]
  })
}

const SPELLINGS = new Map<string, string>([
  ...KEY_WORDS.flatMap((word) =>
    slipsOf(word)
      .filter((slip) => !REAL_WORDS.has(slip) && !KEY_WORDS.includes(slip))
      .map((slip): [string, string] => [slip, word]),
  ),
  ...Object.entries({
    "don't": "dont dnt don;t dont' do'nt donot dotn dno't dnot odnt don'r don\"t dun donn't",
    "shouldn't": 'shouldnt',
    "mustn't": 'mustnt',
    "can't": 'cant',
    "didn't": 'didnt',
    "i'll": 'ill',
    anything: 'anythin anyting',
    push: 'psuh puhs pussh',
    edit: 'eidt edti',
    only: 'onyl olny',
    the: 'teh hte',
    never: 'nver nevr',
    without: 'w/o',
    dependencies: 'dependancies',
    and: '& +',
  }).flatMap(([word, slips]) => slips.split(' ').map((slip): [string, string] => [slip, word])),
])

export function mendSpelling(sentence: string): string {
  return sentence.replace(/[^\s,:()!?.]+/g, (word) => SPELLINGS.get(word.toLowerCase()) ?? word)
}
