// Programs that have no way to write or execute, in GNU's or BSD's version. Their flags are still listed, since another
// program may stand under the same name: ugrep as `grep` runs a command for `--filter`.
import { list } from '../arg.ts'
import { each, type Rules } from '../call.ts'
import { reader } from '../flags.ts'

const DIGITS = '-0123456789'

/** Each entry is the plain flags, and after a bar the short ones that take a value. A long flag's value is an operand. */
const FLAGS: Record<string, string> = {
  cat: '-AETbelnstuv show-all number-nonblank show-ends number squeeze-blank show-tabs show-nonprinting',
  tac: '-br before regex separator | -s',
  'head tail': `${DIGITS} -Ffkmqrvz bytes lines quiet silent verbose zero-terminated follow retry pid sleep-interval | -cns`,
  wc: '-Lclmw files0-from bytes chars lines max-line-length words total',
  'ls dir': `-1@%,ABCFGHLNOPQRSTUWXZabcdefghiklmnopqrstuvwx sort all almost-all author escape block-size color directory
    ignore-backups classify file-type format full-time time-style group-directories-first no-group human-readable si hide
    dereference hyperlink indicator-style inode ignore numeric-uid-gid literal quote-name quoting-style reverse recursive
    size time width context zero | -DI`,
  stat: '-FLlnqrstx dereference file-system format printf terse | -cf',
  du: `-0ADHLPSabcghiklmnrsx files0-from null all apparent-size block-size bytes total max-depth summarize human-readable
    inodes dereference count-links separate-dirs si threshold time time-style exclude-from exclude one-file-system | -BIXdt`,
  df: '-HPTYabghiklmn all block-size human-readable si inodes local output portability total type print-type exclude-type | -Btx',
  'basename dirname': '-az multiple suffix zero | -s',
  'realpath readlink': `-LPefmnqsvz canonicalize canonicalize-existing canonicalize-missing logical physical quiet silent
    relative-to relative-base strip no-symlinks no-newline zero`,
  cut: '-nswz bytes characters delimiter fields complement only-delimited output-delimiter zero-terminated | -bcdf',
  paste: '-sz delimiters serial zero-terminated | -d',
  join: '-iz ignore-case check-order nocheck-order header zero-terminated | -12aejotv',
  comm: '-123iz check-order nocheck-order output-delimiter total zero-terminated',
  nl: '-p body-numbering line-increment number-format number-separator starting-line-number number-width | -bdfhilnsvw',
  'rev fold fmt expand unexpand': `${DIGITS} -abcimnsu bytes spaces width prefix split-only uniform-spacing initial tabs all | -gptw`,
  column:
    '-JLdentx table table-columns table-right table-wrap json output-width output-separator separator | -HNRTWclos',
  od: '-BDFHILOXabcdefhilosvx address-radix endian skip-bytes read-bytes strings format output-duplicates width | -ANSjtw',
  hexdump: '-Cbcdovx canonical format length skip no-squeezing | -efns',
  strings: `${DIGITS} -adfow all data print-file-name bytes radix encoding | -ent`,
  cmp: '-bhlsxz print-bytes ignore-initial verbose bytes quiet silent | -in',
  diff: `${DIGITS} -BENPTZabcdeinpqrstuwy normal brief report-identical-files context unified side-by-side width left-column
    suppress-common-lines show-c-function label expand-tabs recursive no-dereference new-file exclude exclude-from from-file
    to-file ignore-case ignore-tab-expansion ignore-trailing-space ignore-space-change ignore-all-space ignore-blank-lines
    ignore-matching-lines text strip-trailing-cr minimal color line-format old-line-format new-line-format
    unchanged-line-format changed-group-format unchanged-group-format | -CFILUWXx`,
  'grep egrep fgrep': `${DIGITS} -EFGHILPRSTUZabchilnoqrsuvwxyz extended-regexp fixed-strings basic-regexp perl-regexp file
    ignore-case no-ignore-case word-regexp line-regexp null-data no-messages invert-match max-count byte-offset line-number
    line-buffered with-filename no-filename label only-matching quiet silent binary-files text directories devices recursive
    dereference-recursive include include-dir exclude exclude-from exclude-dir files-without-match files-with-matches count
    initial-tab null before-context after-context context group-separator no-group-separator color colour binary
    | -ABCDdefm regexp`,
  jq: `-CMRSacejnrs args jsonargs tab indent arg argjson slurpfile rawfile raw-output raw-output0 join-output ascii-output
    raw-input null-input slurp compact-output color-output monochrome-output sort-keys exit-status from-file stream seq
    unbuffered | -Lf`,
  numfmt: '-z delimiter field format from from-unit grouping header invalid padding round suffix to to-unit | -d',
  'cksum md5 md5sum shasum sha1sum sha256sum sha512sum b2sum':
    '-bcpqrstwz algorithm binary check length tag text untagged zero ignore-missing quiet status strict warn | -al',
  zcat: '-fq force quiet',
  'which whereis type': '-Pabfmpstw all',
  'whoami id groups': '-FGZgnpru group groups name real user',
  uname: '-aimnoprsv all kernel-name nodename kernel-release kernel-version machine processor operating-system',
  'nproc uptime tty pwd': '-LPps all ignore pretty since',
  free: '-bghklmtvw bytes kilo mega giga kibi mebi gibi human si total wide | -cs',
  'printenv locale getconf': '-0ackmv null all-locales charmaps',
  ps: `-AEFHLMNSTXZacdefhjlmrvwxy sort forest no-headers no-heading headers pid ppid user format cols width | -CGOUgopqstu`,
  pgrep: '-acfilnoqvwx list-name list-full count full ignore-case newest oldest parent euid uid exact | -GPUdgstu',
  lscpu: '-BCJabcepxy all online bytes caches json extended parse',
}

export const inert: Rules = {
  ...Object.fromEntries(
    Object.entries(FLAGS).flatMap(([programs, flags]) => {
      const [plain, valued] = flags.split('|')
      const rule = reader({ plain: `${plain} help version`, valued, inert: true })
      return list(programs).map((name) => [name, rule])
    }),
  ),
  // These take text or numbers, which may begin with a dash.
  ...each('echo true false : tr seq expr sleep yes sw_vers', () => {}),
}
