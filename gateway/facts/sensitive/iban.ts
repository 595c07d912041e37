import { eachMatch, type Span } from './span.ts'

const LENGTHS = new Map(
  `AD24 AE23 AL28 AT20 AZ28 BA20 BE16 BG22 BH22 BI27 BR29 BY28 CH21 CR22 CY28 CZ24 DE22 DJ27 DK18 DO28 EE20 EG29 ES24
  FI18 FK18 FO18 FR27 GB22 GE22 GI23 GL18 GR27 GT28 HN28 HR21 HU28 IE22 IL23 IQ23 IS26 IT27 JO30 KW30 KZ20 LB28 LC32
  LI21 LT20 LU20 LV21 LY25 MC27 MD24 ME22 MK19 MN20 MR27 MT31 MU30 NI28 NL18 NO15 OM23 PK24 PL28 PS29 PT25 QA29 RO24
  RS22 RU33 SA24 SC31 SD18 SE24 SI19 SK24 SM27 SO23 ST25 SV28 TL23 TN24 TR26 UA29 VA22 VG24 XK20 YE30`
    .split(/\s+/)
    .map((entry) => [entry.slice(0, 2), Number(entry.slice(2))]),
)
// The samples that the IBAN registry, banks and payment providers publish.
const PUBLISHED = new Set(
  `GB82WEST12345698765432 GB29NWBK60161331926819 GB33BUKB20201555555555 GB94BARC10201530093459
  DE89370400440532013000 DE75512108001245126199 DE91100000000123456789 DE02120300000000202051 DE62370400440532013001
  DE44500105175407324931
  FR1420041010050500013M02606 FR7630006000011234567890189 NL91ABNA0417164300 NL02ABNA0123456789 NL39RABO0300065264
  BE68539007547034 BE71096123456769 BE62510007547061 AT611904300234573201 AT483200000012345864
  CH9300762011623852957 CH5604835012345678009 ES9121000418450200051332 ES7921000813610123456789
  IT60X0542811101000000123456 IE29AIBK93115212345678 PT50000201231234567890154 LU280019400644750000
  DK5000400440116243 FI2112345600000785 NO9386011117947 SE4550000000058398257466 PL61109010140000071219812874
  CZ6508000000192000145399 EE382200221020145685 GR1601101250000000012300695 HU42117730161111101800000000
  RO49AAAA1B31007593840000 TR330006100519786457841326 SA0380000000608010167519 AE070331234567890123456
  LT121000011101001000 LV80BANK0000435195001 SK3112000000198742637541 SI56263300012039086 HR1210010051863000160
  BG80BNBG96611020345678 MT84MALT011000012345MTLCAST001S CY17002001280000001200527600 LI21088100002324013AA`.split(
    /\s+/,
  ),
)
const START = /(?<![A-Za-z\d])[A-Za-z]{2}\d\d(?=[ +-]?[A-Za-z\d]{3})/g

export function findIbans(text: string, spans: Span[]): void {
  eachMatch(START, text, (match) => {
    const length = LENGTHS.get(match[0].slice(0, 2).toUpperCase())
    const end = length && endOfIban(text, match.index, length)
    if (!end) return
    const written = text.slice(match.index, end)
    const iban = written.replace(/[ +-]/g, '').toUpperCase()
    if (remainder(iban) !== 1 || PUBLISHED.has(iban) || !/\d{5}/.test(iban)) return
    // Short hashes and base64 can start like an IBAN, but are not in capitals with one long run of digits.
    if (/[a-z]/.test(written) && !/^..\d\d[A-Z]{0,4}\d+$/.test(iban)) return
    spans.push({ class: 'iban', start: match.index, end })
  })
}

function endOfIban(text: string, start: number, length: number): number | undefined {
  let index = start
  for (let taken = 0; taken < length; taken++, index++) {
    if (text[index] === ' ' || text[index] === '-' || text[index] === '+') index++
    if (!isAlphanumeric(text.charCodeAt(index))) return undefined
  }
  return isAlphanumeric(text.charCodeAt(index)) ? undefined : index
}

function isAlphanumeric(code: number): boolean {
  return (code >= 48 && code <= 57) || (code >= 65 && code <= 90) || (code >= 97 && code <= 122)
}

function remainder(iban: string): number {
  let rest = 0
  for (let i = 0; i < iban.length; i++) {
    const code = iban.charCodeAt((i + 4) % iban.length)
    rest = (code < 65 ? rest * 10 + code - 48 : rest * 100 + code - 55) % 97
  }
  return rest
}
