import { type Arg, is, literal, mayBeFlag } from '../arg.ts'
import { type Call, each, type Rule, type Rules } from '../call.ts'
import { checkFlags, type FlagSpec, has, reader, valuesOf } from '../flags.ts'

/** For commands whose second operand is a file to write. */
export function writesSecond(call: Call, [input, ...outputs]: readonly Arg[]): void {
  if (input?.many || input?.splits) call.refuse('would write to its second file', 'pipe the input from cat')
  for (const output of outputs) if (!is(output, '-')) call.writes(output, 'destructive')
}

/** What an archive holds is not known, but a folder that is named for it is sure to change. */
function extracts(call: Call, folders: readonly Arg[]): void {
  for (const folder of folders) if (!is(folder, '.')) call.writes(folder, 'destructive')
}

/** BSD's programs stop reading flags at the first operand, so a flag after it is taken for the file to write. */
function filter(spec: FlagSpec): Rule {
  return (call) => writesSecond(call, checkFlags(call, { ...spec, leading: true }).operands)
}

export const readers: Rules = {
  arch(call) {
    // On macOS it runs the program that follows its flags.
    if (call.args.length === 0) return
    call.refuse('may run a program', 'use uname -m')
    call.runs(call.args.slice(call.args.findIndex((arg) => !arg.text.startsWith('-'))))
  },
  rg: reader({
    plain: `-.0FHILNPSUVabchilnopqsuvwxz files hidden heading line-number ignore-case fixed-strings json files-with-matches
      files-without-match count count-matches ignore ignore-vcs ignore-dot ignore-global ignore-parent ignore-exclude
      smart-case case-sensitive pretty only-matching invert-match word-regexp line-regexp multiline multiline-dotall pcre2
      with-filename filename column vimgrep follow text binary null null-data quiet stats trim type-list unrestricted
      messages byte-offset passthru crlf config search-zip max-columns-preview glob-case-insensitive one-file-system
      line-buffered unicode require-git include-zero sort-files debug help version`,
    valued: `-ABCEMTdefgjmrt regexp file glob iglob type type-not type-add replace max-count context after-context
      before-context color colors max-depth maxdepth max-columns max-filesize sort sortr threads encoding engine
      ignore-file context-separator field-match-separator path-separator`,
    negatable: true,
  }),
  ...each('fd fdfind', (call) => {
    checkFlags(call, {
      plain: `-01FHILaghilpqsu hidden ignore ignore-vcs unrestricted case-sensitive ignore-case glob regex fixed-strings
        absolute-path list-details follow full-path print0 prune quiet strip-cwd-prefix help version`,
      valued: `-ESdcejot max-depth min-depth exact-depth exclude type extension size changed-within changed-before owner
        color max-results base-directory search-path format and`,
      negatable: true,
    })
    const runs = call.args.findIndex((arg) => is(arg, '-x', '-X', '--exec', '--exec-batch'))
    if (runs >= 0) call.mayRun([...call.args.slice(runs + 1), literal('{}')])
  }),
  tree: reader({
    // tree takes each value from the next word, so the letters after a valued flag are flags too.
    plain: `-0123456789ACDFIJLNPQSUXacdfghilnpqrstuvx dirsfirst filesfirst gitignore noreport prune matchdirs ignore-case
      du si inodes charset filelimit sort timefmt fromfile info help version`,
  }),
  file: reader({
    plain: '-0ILNbhiknrsz brief mime mime-type mime-encoding extension keep-going dereference no-dereference version',
    valued: '-Fef',
  }),
  base64: reader({ plain: '-Ddi decode ignore-garbage', valued: '-w wrap' }),
  yq(call) {
    const parsed = checkFlags(call, {
      plain: `-0CMNPSVYcejnry prettyPrint exit-status null-input no-colors colors no-doc unwrapScalar raw-output
        compact-output yaml-output sort-keys tojson version`,
      valued: '-Iop output-format input-format indent',
      attached: '-i inplace in-place',
      equals: true,
      // Two programs have this name, and they take different flags.
      loose: true,
    })
    if (!has(parsed, '-i inplace in-place')) return
    call.changes('destructive', 'local', 'edits files in place', 'leave -i out to print the result')
    for (const path of parsed.operands.slice(1).slice(-1)) call.writes(path, 'destructive')
  },
  uniq: filter({ plain: '-cdDiuz --count --repeated --unique --ignore-case', valued: '-fsw' }),
  xxd(call) {
    // xxd reads each word as one flag by its first letter: `-ps` is `-p`, and `-cols 8` is `-c 8`.
    const operands: Arg[] = []
    for (let at = 0; at < call.args.length; at++) {
      const arg = call.args[at] as Arg
      const next = call.args[at + 1]
      if (!mayBeFlag(arg) || is(arg, '-') || operands.length > 0) operands.push(arg)
      else if (is(arg, '-c', '-g', '-l', '-s', '-cols', '-len') && !next?.many && !next?.splits) at++
      else if (!arg.exact || !/^-([abeEipru]|ps|plain|[cgls]\d+)$/.test(arg.text)) {
        call.refuse(`has a flag, ${arg.shown}, that is not known to only read`, 'give each flag as a word of its own')
      }
    }
    writesSecond(call, operands)
  },
  sort(call) {
    const parsed = checkFlags(call, {
      plain: `-bcCdfghiMmnRrsuVz reverse unique numeric-sort general-numeric-sort human-numeric-sort version-sort month-sort
        random-sort dictionary-order ignore-case ignore-leading-blanks stable check merge zero-terminated debug version`,
      valued: '-kotS key field-separator output buffer-size parallel',
    })
    for (const path of valuesOf(parsed, '-o --output')) call.writes(path, 'destructive')
  },
  date(call) {
    const parsed = checkFlags(call, {
      plain: '-Rju --utc',
      valued: '-dfrv --date --reference',
      attached: '-I --iso-8601 --rfc-3339',
    })
    if (!has(parsed, '-j') && parsed.operands.some((arg) => !arg.text.startsWith('+'))) call.refuse('sets the clock')
  },
  hostname(call) {
    if (checkFlags(call, { plain: '-AIdfis' }).operands.length > 0) call.refuse('sets the host name')
  },
  tar(call) {
    const [first, ...rest] = call.args
    // In the old style, the first word holds flags with no dash.
    const args = first?.exact && /^[a-zA-Z]+$/.test(first.text) ? [literal(`-${first.text}`), ...rest] : call.args
    const plain = '-Jjtvz list verbose gzip bzip2 xz zstd wildcards full-time numeric-owner'
    const parsed = checkFlags(call, { plain, valued: '-Cf directory file exclude' }, args)
    // GNU tar reaches an archive named host:path over a remote shell.
    const local = valuesOf(parsed, '-f file').every((archive) => archive.exact && !archive.text.includes(':'))
    const oldStyle = args !== call.args && /f./.test(first?.text ?? '')
    if (!has(parsed, '-t list') || !local || oldStyle)
      call.refuse('may write files', 'list an archive with tar -tf FILE')
    if (has(parsed, '-x extract')) extracts(call, valuesOf(parsed, '-C directory'))
    const written = has(parsed, '-cru create') ? valuesOf(parsed, '-f file') : []
    for (const archive of written) if (!is(archive, '-')) call.writes(archive, 'destructive')
  },
  unzip(call) {
    const parsed = checkFlags(call, { plain: '-lpq', valued: '-d' })
    if (is(call.args[0], '-l', '-p') && !has(parsed, '-d')) return
    call.refuse('writes files', 'use unzip -l or unzip -p')
    extracts(call, valuesOf(parsed, '-d'))
  },
}
