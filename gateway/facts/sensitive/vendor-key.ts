import { eachMatch, type Span } from './span.ts'

const SHAPES: Record<string, RegExp> = {
  aws: /(?:AKIA|ASIA|ABIA|ACCA)[A-Z\d]{16}(?![A-Za-z\d])|ABSK[A-Za-z\d+/]{100}[A-Za-z\d+/=]*/,
  github: /gh[pousr]_[A-Za-z\d]{30}\w*|github_pat_\w{40}\w*/,
  gitlab:
    /gl(?:pat|ptt|dt|rt|cbt|ft|imt|oas|soat|agent|ffct)-[\w-]{20}[\w-]*(?:(?:\.\w{2})?\.\w{9}\b)?|GR1348941[\w-]{20}/,
  slack:
    /(?:(?:xoxe\.)?xox[abcdeoprs]|xapp)-\d[\w-]{16}[\w-]*|hooks\.slack\.com\/(?:services|workflows|triggers)\/[\w/]{30}[\w/]*/,
  discord: /discord(?:app)?\.com\/api\/webhooks\/\d{17,20}\/[\w-]{60}[\w-]*/,
  stripe: /[sr]k_(?:live|test|prod)_[A-Za-z\d]{20}\w*|whsec_[A-Za-z\d+/]{32}[A-Za-z\d+/=]*/,
  openaiAndAnthropic: /sk-(?:proj|svcacct|admin|ant|or|lf)-[\w-]{20}[\w-]*|sk-[A-Za-z\d]{32}\w*/,
  google: /AIza[\w-]{35}(?![\w-])|GOCSPX-[\w-]{28}|ya29\.[\w.-]{30}[\w-]*/,
  npm: /npm_[A-Za-z\d]{36}\w*/,
  pypi: /pypi-AgE[\w-]{40}[\w-]*/,
  rubygems: /rubygems_[a-f\d]{48}/,
  dockerHub: /dckr_[po]at_[\w-]{27}[\w-]*/,
  huggingFace: /(?:hf|api_org)_[A-Za-z\d]{34}\w*/,
  otherModelHosts: /(?:gsk_|xai-|pplx-|r8_)[A-Za-z\d]{37}\w*|lsv2_(?:pt|sk)_[a-f\d]{32}\w*/,
  sendGrid: /SG\.[\w-]{20,24}\.[\w-]{39}[\w-]*/,
  twilio: /SK[a-f\d]{32}(?![A-Za-z\d])/,
  shopify: /shp(?:at|ca|pa|ss)_[a-fA-F\d]{32}/,
  digitalOcean: /do[opr]_v1_[a-f\d]{64}/,
  databricks: /dapi[a-f\d]{32}(?![A-Za-z\d])/,
  vault: /hv[sb]\.[\w-]{24}[\w-]*/,
  atlassian: /ATATT3[\w=-]{100}[\w=-]*/,
  linearAndNotion: /(?:lin_api|ntn)_[A-Za-z\d]{40}\w*/,
  grafana: /glsa_[A-Za-z\d]{32}_[a-f\d]{8}|glc_[A-Za-z\d+/]{32}[A-Za-z\d+/=]*/,
  sentry: /sntry[su]_[\w+/=]{60}[\w+/=]*/,
  supabase: /sbp_[a-f\d]{40}|sb_secret_[\w-]{30}[\w-]*/,
  age: /AGE-SECRET-KEY-1[A-Z\d]{58}/,
  bedrock: /bedrock-api-key-YmVkcm9j[A-Za-z\d+/]{20}[A-Za-z\d+/=]*/,
  teams: /webhook\.office\.com\/webhookb2\/[\w@-]{73}\/IncomingWebhook\/[\w/-]{60}[\w/-]*/,
  onePassword: /ops_eyJ[\w+/-]{100}[\w+/=-]*|A3-[A-Z\d]{6}-[A-Z\d]{6}-?[A-Z\d]{5}(?:-[A-Z\d]{5}){3}/,
  doppler: /dp\.(?:pt|ct|sa|said|scim|audit|st(?:\.[\w-]{2,35})?)\.[A-Za-z\d]{40}\w*/,
  pulumi: /pul-[a-f\d]{40}/,
  postman: /PMAK-[a-fA-F\d]{24}-[a-fA-F\d]{34}/,
  planetScale: /pscale_(?:tkn|pw|oauth)_[\w=.-]{31}[\w=.-]*[\w=]/,
  flyIo: /fo1_[\w-]{43}|fm(?:1[ar]|2)_[A-Za-z\d+/]{100}[A-Za-z\d+/=]*/,
  heroku: /HRKU-[\w-]{36}[\w-]*/,
  openShift: /sha256~[\w-]{43}/,
  alibaba: /LTAI[A-Za-z\d]{17,20}(?![A-Za-z\d])/,
  yandex: /AQVN[\w-]{35,38}(?![\w-])|t1\.[\w-]{20,400}={0,2}\.[\w-]{86}/,
  cloudflare: /v1\.0-[a-f\d]{24}-[a-f\d]{146}/,
  otherClouds:
    /tk-us-[\w-]{48}|tskey-[a-z]{3,7}-[A-Za-z\d]{8,20}-[A-Za-z\d]{20}\w*|nfp_[A-Za-z\d]{36}|dnkey-[\w=-]{79}/,
  artifactory: /AKCp[A-Za-z\d]{69}|cmVmd[A-Za-z\d]{59}(?![A-Za-z\d+/=])/,
  clojars: /CLOJARS_[A-Za-z\d]{60}/,
  sourcegraph: /sgp_(?:[a-fA-F\d]{16}_|local_)?[a-fA-F\d]{40}/,
  sonar: /sq[uap]_[a-f\d]{40}/,
  harness: /[ps]at\.[\w-]{22}\.[A-Za-z\d]{24}\.[A-Za-z\d]{20}/,
  otherBuildTools: /API-[A-Z\d]{26}\w*|ico-[A-Za-z\d]{32}|pn[ub]_[A-Za-z\d]{36}|bkua_[a-f\d]{40}|rdme_[a-z\d]{70}/,
  dynatrace: /dt0[cs]\d\d\.[A-Za-z\d]{24}\.[A-Za-z\d]{64}/,
  newRelic: /NRAK-[A-Za-z\d]{27}|NRI[IQ]-[\w-]{32}/,
  grafanaLegacy: /eyJrIjoi[A-Za-z\d]{70}[A-Za-z\d=]*/,
  clickHouse: /4b1d(?=[a-z\d]{0,37}[A-Z])[A-Za-z\d]{38}(?![A-Za-z\d])/,
  square: /sq0(?:atp|csp)-[\w-]{22}[\w-]*|EAAA[\w-]{60}(?![\w+/=-])/,
  flutterwave: /FLWSECK(?:_TEST)?-[A-Za-z\d]{12}[\w-]*/,
  plaid: /access-(?:sandbox|development|production)-[a-f\d]{8}-[a-f\d-]{27}/,
  shippingAndTravel: /EZ[AT]K[A-Za-z\d]{54}|shippo_(?:live|test)_[a-fA-F\d]{40}|duffel_(?:live|test)_[\w=-]{43}/,
  mail: /xkeysib-[a-f\d]{64}-[A-Za-z\d]{16}/,
  facebook: /EAA[MC][A-Za-z\d]{100}[A-Za-z\d]*(?![\w+/=])/,
  airtable: /pat[A-Za-z\d]{14}\.[a-f\d]{64}/,
  hubSpot: /pat-(?:na|eu)\d-[a-f\d]{8}-[a-f\d-]{27}/,
  dropbox: /sl\.(?:u\.)?[\w=-]{130}[\w=-]*/,
  designTools: /p8e-[\w-]{32}|fio-u-[\w=-]{64}|figd_[\w-]{40}|tfp_[\w.=-]{59}|CFPAT-[\w-]{43}/,
  authress:
    /(?:sc|ext|scauth|authress)_[A-Za-z\d]{5,30}\.[A-Za-z\d]{4,6}\.acc[_-][A-Za-z\d-]{10,32}\.[\w+/=-]{30}[\w+/=-]*/,
  otherServices: /s-s4t2(?:ud|af)-[a-f\d]{64}|sm_[aps]at_[A-Za-z\d]{16}\w*/,
  jwtInBase64: /ZXlK(?:aGJHY2lPaU|MGVYQWlPaU|cmFXUWlPaU)[\w+/-]{40}[\w+/=-]*/,
}
// These have their mark in the middle. Trying them at each word is slow, so the mark is looked for first.
const MARKED: Record<string, [mark: string, shape: RegExp]> = {
  entra: ['Q~', /[\w~.]{3}\dQ~[\w~.-]{31,34}(?![\w~-])/],
  azureDevOpsAndCognitive: ['JQQJ9', /[A-Za-z\d]{52}JQQJ9[9H][A-Za-z\d]{22,26}(?![A-Za-z\d])/],
  terraformCloud: ['.atlasv1.', /[A-Za-z\d]{14}\.atlasv1\.[\w=-]{60}[\w=-]*/],
  telegram: [':AA', /(?:bot)?\d{8,10}:AA[\w-]{33}(?![\w-])/],
  maxMind: ['_mmk', /[A-Za-z\d]{6}_[A-Za-z\d]{29}_mmk/],
  mailchimp: ['-us', /[a-f\d]{32}-us\d\d?(?![\w-])/],
}
const atWordStart = (shapes: RegExp[]): RegExp =>
  new RegExp(`(?<![A-Za-z\\d])(?:${shapes.map((shape) => shape.source).join('|')})`, 'g')
const KEYS: [mark: string, pattern: RegExp][] = [
  ['', atWordStart(Object.values(SHAPES))],
  ...Object.values(MARKED).map(([mark, shape]): [string, RegExp] => [mark, atWordStart([shape])]),
]
// Only near the start: a long random key spells a short word now and then.
const STAND_IN = /^.{0,24}(?:your[_-]|placeholder|redacted|replace|(\w)\1{7})|0{8}|x{8}|example|[_-]here$/i
const WORDS = /^(?:[a-z]{1,14}\d{0,3}[_.-]){1,20}[a-z]{1,14}\d{0,3}$/
// The random parts of the sample keys in Stripe's and GitHub's documentation.
const DOCUMENTED = /_(?:4eC39HqLyjWDarjtT1zdp7dc|BQokikJOvBiI2HlWgH4olfQ2|16C7e42F292c6912E7710c838347Ae178B4a)$/

export function isSampleKey(key: string): boolean {
  return STAND_IN.test(key) || DOCUMENTED.test(key)
}

export function findVendorKeys(text: string, spans: Span[]): void {
  if (text.length < 20) return
  for (const [mark, pattern] of KEYS) {
    if (!text.includes(mark)) continue
    eachMatch(pattern, text, (match, end) => {
      if (!isSampleKey(match[0]) && !WORDS.test(match[0])) spans.push({ class: 'secret', start: match.index, end })
    })
  }
}
