import { glossary, type Language, rule, VERB, VERBS } from './language.ts'

const LEAD = '^((?:(?:but|and|please|yet|only(?= explain)) )*)'

export const GERMAN: Language = {
  words:
    glossary(`unasked := ohne (?:mich )?(?:vorher )?(?:zu fragen|nachzufragen|r(?:u|ue)ckfrage|r(?:u|ue)cksprache|nachfrage|meine? (?:zustimmung|erlaubnis|freigabe|ok))|ungefragt;
    until I agree := bis ich; ask me := frage?(?: mich)?(?: bitte| immer| erst| vorher| zuerst)*(?: nach)?; wait for my approval := warte auf meine? \\w+; before := bevor du|vor (?:jeder|jedem|dem);
    read-only := nur lesen(?:d)?|nur lesezugriff; please := bitte|du darfst|du sollst; yet := noch|erstmal|erst mal|vorerst|jetzt; nothing := nichts|nix; not := nicht|niemals|nie|auf keinen fall;
    no := kein(?:e|en|erlei)?; without := ohne; change := (?:ver)?(?:a|ae)nder(?:e|n|st)?|bearbeite(?:n|st)?|editier(?:e|en)?|modifizier(?:e|en)?|aktualisiere; touch := anfassen|anzufassen|anr(?:u|ue)hren|fass(?:e)?|r(?:u|ue)hre?;
    work := arbeite; fix := beheben?|korrigieren?|reparieren?|fixen?; implement := implementieren?|umsetzen; write := schreib(?:e|en|st)?; make := mach(?:e|en|st)?|vornehmen|nimm|durchf(?:u|ue)hren;
    commit := committ?e(?:n|st)?|einchecken; push := pushe(?:n)?|pushst; deploy := deployen; delete := l(?:o|oe)sch(?:e|en|st)?|entfern(?:e|en|st); install := installier(?:e|en|st)?;
    create := erstell(?:e|en|st)?|anlegen|lege?|erzeugen?; add := hinzuf(?:u|ue)gen|f(?:u|ue)ge?|baue?; run := ausf(?:u|ue)hren|f(?:u|ue)hre?|starten?; use := verwenden?|benutzen?|nutzen?; delegate := delegieren?;
    leave := lass(?:e)?; alone := in ruhe|unver(?:a|ae)ndert|unangetastet; hands off := finger weg vo[nm]; explain := erkl(?:a|ae)ren?|analysieren?|pr(?:u|ue)fen?|schau(?:e|en)?|anschauen|sag|untersuchen?;
    anything := (?:irgend)?etwas|irgendwas|was; files := datei(?:en)?; changes := (?:code-?)?(?:a|ae)nderung(?:en)?; folder := ordner|verzeichnis; new := neue[nrs]?; else := sonst|anderes;
    dependencies := abh(?:a|ae)ngigkeit(?:en)?|pakete?|bibliothek(?:en)?; subagents := (?:sub-?|unter)agent(?:en)?; migrations := migration(?:en)?; outside := au(?:ß|ss)erhalb(?: von| des)?;
    except := au(?:ß|ss)er; only := nur|ausschlie(?:ß|ss)lich; the := de[mnrs]|die|das|am; in := im|unter; or := oder|weder; and := und; but := aber; if := wenn|falls; that := dass; says := sagt|steht;
    := an|aus|hinzu|vor|zu|mir|dabei|selbst`),
  innerComma: /, (?=bevor|ohne|bis)/gi,
  order: [
    [/\bfolder (\S*[./]\S*|tests?|docs|src)/g, '$1 folder'],
    [/(\w)-(?:ordner|verzeichnis)\b/gi, '$1 folder'],
    rule('^(.*) (yet|please) (.*)$', '$1 $3 $2'),
    rule('^(.*?) ?unasked ?(.*)$', '$1 $2 without asking'),
    rule(`${LEAD}(${VERB}) (.*?) ?nothing(.*)`, "$1don't $2 anything $3$4"),
    rule(`${LEAD}(${VERB}) no (.*)`, "$1don't $2 any $3"),
    rule(`${LEAD}(${VERB}) (.*?) ?\\bnot\\b(.*)`, "$1don't $2 $3$4"),
    rule(`${LEAD}((?:(?:the|in) )*(?:\\S+ )??)nothing (.*?) ?(${VERBS})( .*)?$`, "$1don't $4 anything $2$3$5"),
    rule(`${LEAD}no (.+?)(?<! the) (${VERBS})((?: (?:yet|please|without asking))*)$`, "$1don't $3 any $2$4"),
    rule(
      `${LEAD}((?:(?!soll|darf|kann|will|muss|ich)\\S+ ){0,4}?)not (.*?) ?(${VERBS})((?: (?:yet|please|without asking))*)$`,
      "$1don't $4 $2$3$5",
    ),
    rule(`${LEAD}only (.+) (change|touch|work)$`, '$1only $3 $2'),
    rule(`\\b(without|before) (.+) (${VERB})$`, '$1 $3 $2'),
    rule('^yet (.*)', '$1 yet'),
    [/\bchanges the /g, 'changes to the '],
    [/\banything the /g, 'anything in the '],
    [/\bor not /g, 'or '],
  ],
}
