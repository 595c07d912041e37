import { type Arg, is } from './arg.ts'
import type { Context } from './context.ts'
import { MAX_VALUE_LENGTH, MAX_VALUES } from './limits.ts'

const HARMLESS =
  /^(LC_[A-Z]+|LANG|LANGUAGE|TZ|TERM|CI|NO_COLOR|FORCE_COLOR|CLICOLOR(_FORCE)?|GREP_COLORS?|GH_(REPO|FORCE_TTY|PROMPT_DISABLED|NO_UPDATE_NOTIFIER)|GIT_(OPTIONAL_LOCKS|TERMINAL_PROMPT)|AWS_(PROFILE|REGION|DEFAULT_REGION))$/
const PAGERS = /^(GIT_|GH_|AWS_|MAN|SYSTEMD_)?PAGER$/
// Special to bash or zsh, or likely to be exported already, so that a bare assignment reaches other programs.
const STEERING =
  /PATH$|PAGER|EDITOR|PROXY|CONFIG|HOME$|OPTS$|OPTIONS$|FLAGS$|NULLCMD|^(BASH|ZSH|LD_|DYLD_|GIT_|GH_|SSH_|XDG_|NODE_|NPM_|PYTHON|PERL|RUBY|LESS|DOCKER_|KUBE|HELM_|AWS_|CURL_|CARGO|RUST|GO[A-Z]{3}|HIST|PS\d|PROMPT|TMP(DIR|PREFIX)|POSIXLY)|^(IFS|ENV|SHELL|VISUAL|BROWSER|PWD|OLDPWD|ZDOTDIR|GLOBIGNORE|EXECIGNORE|S?RANDOM|SECONDS|OPTIND|LINENO|MAILCHECK|_)$/
const STEERING_LOWER =
  /^((f|cd|man|mail|module_)?path|commands|(dis_)?(functions|[gs]?aliases)|options|nameddirs|histchars|prompt|watch|\w+_functions|npm_config_.*|.*_proxy)$/
/** zsh holds these as integers, so it evaluates what is assigned to them. */
const INTEGERS =
  /^(COLUMNS|LINES|SHLVL|E?[UG]ID|USERNAME|ERRNO|FUNCNEST|KEYTIMEOUT|LISTMAX|LOGCHECK|SAVEHIST|TMOUT|TRY_BLOCK_\w+|ZLE_\w+|BAUD|PERIOD|REPORT\w+|DIRSTACKSIZE|STTY|ARGV0)$/

export function isName(text: string): boolean {
  return /^[A-Za-z_]\w*$/.test(text)
}

/** Notes that a shell variable is set. `value` is undefined when nothing is known of it. */
export function bind(context: Context, name: string, value?: Arg, numeric = false): void {
  const { pass, values } = context
  const steers = (STEERING.test(name) && name !== '_') || STEERING_LOWER.test(name) || INTEGERS.test(name)
  if (!isName(name) || (steers && !isHarmless(name, value))) {
    pass.verdict.refuse(name, 'is a variable that can change what other commands run', 'use another name')
  }
  if (!pass.repeating) pass.bindings.set(name, (pass.bindings.get(name) ?? 0) + 1)
  if (!numeric) pass.textual.add(name)
  // The shell itself sets `_` and upper-case names such as REPLY, out of sight.
  const followed = !/^(_|REPLY|OPTARG|MAPFILE|PIPESTATUS|FUNCNAME|DIRSTACK)$/.test(name) && values.size < MAX_VALUES
  if (value && followed && value.text.length <= MAX_VALUE_LENGTH) values.set(name, value)
  else values.delete(name)
}

function isHarmless(name: string, value: Arg | undefined): boolean {
  if (name === 'COLUMNS' || name === 'LINES') return value?.exact === true && /^\d+$/.test(value.text)
  return HARMLESS.test(name) || (PAGERS.test(name) && is(value, '', 'cat'))
}

/** Any program may take orders from its environment, so only listed variables may be put there. */
export function checkExport(context: Context, name: string, value: Arg | undefined): void {
  if (isHarmless(name, value)) return
  context.pass.verdict.refuse(`${name}=`, 'sets an environment variable that may change what runs', 'leave it out')
}

export function knownValue(context: Context, name: string): Arg | undefined {
  // Nothing that reads can set these, and each holds an absolute path.
  if (name === 'HOME' || name === 'PWD') {
    const shape = name === 'HOME' ? '~' : context.cwd
    return { text: '/', exact: false, shown: `$${name}`, onDisk: true, shapes: shape ? [shape] : undefined }
  }
  if (/^[?#$]$/.test(name)) return { text: '0', exact: false, shown: `$${name}` }
  const value = context.pass.trusting ? context.values.get(name) : undefined
  if (value) context.pass.relied.add(name)
  return value
}
