// The CPU time that judging a shell command takes, on inputs that are hard for the parser. Run: npx tsx bench/shell.ts
import { describeCommand } from '../gateway/facts/shell/index.ts'

const PIECES = String.raw`<<a ¦<<a
¦<<a "
" ¦$((1+¦$((')'+¦$((1+"))"+¦$(¦$(')' ¦$(()¦$((a) ¦$[¦$[']'¦$\{a:-¦$\{a:-'}'¦[¦{a,¦@(¦$((1))¦a ¦-a ¦a;¦a|¦a&&¦;rm a¦;cd a¦;a=1¦$a¦ git¦;git log -p¦;[[ a ]]¦;for a in b c; do :; done¦ <a¦"a"`
  .replaceAll('\\{', '{')
  .split('¦')

function milliseconds(piece: string, length: number): number {
  const command = `cat ${piece.repeat(length / piece.length)}`
  const times = [1, 2].map(() => {
    const before = process.cpuUsage()
    describeCommand(command, { cwd: '/work' })
    return process.cpuUsage(before).user / 1000
  })
  return Math.round(Math.min(...times))
}

for (const piece of PIECES) {
  console.log(
    `${JSON.stringify(piece)}: ${milliseconds(piece, 13_000)} ms at 13 KB, ${milliseconds(piece, 130_000)} ms at 130 KB`,
  )
}
