// Spanish, Portuguese and French. Only the forms that give an order are glossed, so "no cambia nada" describes.
import { glossary, type Language, rule, VERB } from './language.ts'

const ORDER: Language['order'] = [
  [/\b(?:make|use) (?:(?:the|any|a) )?(?:git )?(commit|push|deploy|merge|force-push)s?\b/gi, '$1'],
  [/\b(files|dependencies) new\b/gi, 'new $1'],
  [/\b(folder) (?:of )?(\S+)/gi, '$2 $1'],
  [/\bfiles of (tests?|migrations|config\w*)/gi, '$1'],
  [/\b(touch|change|write) in (anything|any|code|files)\b/gi, '$1 $2'],
  [/\bcommit of /gi, 'commit '],
  rule(`^((?:\\w+ )?)no (?=${VERB}\\b)(?!(?:commit|push)\\b)`, "$1don't "),
  rule(`^((?:but |and )?)(?:the )?(\\S+(?: folder)?) (?:don't|no) the (touch|change)$`, "$1don't $3 $2"),
  [/\b(don't|no|without) the (?=(?:commit|push|change|touch|fix|implement|delete|run)\b)(\w+)/gi, "don't $2 it"],
]

export const SPANISH: Language = {
  words:
    glossary(`without asking := sin (?:antes )?(?:preguntar|consultar|avisar|pedir)\\w*(?: permiso)?|sin mi (?:permiso|aprobacion|confirmacion|autorizacion|visto bueno|ok);
    until I agree := hasta que (?:yo )?(?:te |lo )*(?:diga|apruebe|confirme|pida|autorice|de)\\w*|a menos que (?:yo )?te lo pida;
    ask me := preguntame|pregunta|consultame|avisame|pide(?:me)? (?:permiso|confirmacion)|confirma conmigo; wait for my approval := espera (?:a )?mi \\w+;
    before := antes de; read-only := (?:modo )?(?:de )?solo lectura; please := por favor|porfa; yet := todavia|aun|por ahora|de momento|por el momento;
    don't := no (?:debes|puedes|vayas a|quiero que)|nunca|jamas|prohibido|evita|ni se te ocurra|no(?= (?:hagas|hacer|commitees|subas|pushees)); no := nada de|no; without := sin;
    change := cambi(?:es|ar|e|en|a(?= (?:el|la|solo|unicamente)))|modifi(?:ques|car|que|quen|ca(?! nada))|edit(?:es|ar|e|a(?! nada))|alter(?:es|ar)|actuali(?:za|ces); touch := to(?:ques|car|que|ca(?! nada));
    work := trabaja; fix := arregl(?:es|ar|a|alo)|corri(?:jas|ge)|corregir|refactoriza; implement := implement(?:es|ar|a)|apli(?:ques|car); write := escrib(?:as|ir|e);
    do it := hazlo; review := revision; make := hagas|hacer|haga|haz|realices|realizar; commit := comm?ite(?:es|ar|a); push := push(?:ees|ear)|subas|subir; deploy := despliegues|desplegar;
    delete := borr(?:es|ar|e|a(?! nada))|elimin(?:es|ar|e|a(?! nada)); install := instal(?:es|ar|e); create := cre(?:es|ar|a)|abras; add := anad(?:as|ir|e)|agreg(?:ues|ar|a)|metas;
    run := ejecut(?:es|ar|e)|corras|correr|lances; use := uses|usar|utilices; delegate := delegues|delegar; leave := deja; alone := en paz|como esta|intacto;
    explain := explica\\w*|dime|revisa\\w*|analiza\\w*|mira\\w*|investiga\\w*|busca|describe|resume; anything := nada|cualquier cosa|algo; any := ningun[ao]?|cualquier;
    else := mas; files := archivos?|ficheros?; code := codigo; changes := cambios?|modificaci(?:on|ones); folder := carpeta|directorio; new := nuev[ao]s?;
    dependencies := dependencias?|paquetes?|librerias?|bibliotecas?; subagents := sub-?agentes?|agentes; tests := pruebas; migrations := migraci(?:on|ones);
    outside := fuera del?; except := excepto|salvo; only := solo|solamente|unicamente; the := el|la|los|las|lo; a := una?; in := en|dentro del?; of := del?; to := al?;
    or := ni|o; and := y; but := pero; if := si|cuando; that := que; says := dice|dijo; remote := remoto; repo := repositorio|proyecto`),
  order: ORDER,
}

export const PORTUGUESE: Language = {
  words:
    glossary(`without asking := sem (?:antes )?(?:me )?(?:perguntar|consultar|avisar|pedir|confirmar)|sem (?:a )?minha (?:permissao|aprovacao|confirmacao|autorizacao);
    until I agree := ate (?:que )?eu \\w+; ask me := (?:me )?(?:pergunte|pergunta|consulte|avise|avisa)(?:-me)?|peca (?:permissao|confirmacao)|confirme comigo;
    wait for my approval := (?:espere|aguarde|espera) (?:a |pela )?minha \\w+; before := antes de; read-only := (?:modo )?(?:somente|apenas|so) leitura; please := por favor|pfv;
    yet := ainda|por enquanto|por agora|agora; don't := nao (?:quero que(?: voce)?|e pra|e para)|voce nao (?:deve|pode)|nao|nunca|jamais|proibido|evite; no := nada de;
    no := sem(?= (?:commits?|push|nov[ao]s|sub-?agentes|dependencias)); without := sem; change := alter(?:e|es|ar|a)|mud(?:e|es|ar|a)|modifi(?:que|ques|car|ca)|edit(?:e|es|ar|a)|atualiz[ea];
    touch := mex(?:a|as|er|e)|to(?:que|ques|car); work := trabalhe; fix := corri(?:ja|gir|ge)|consert(?:e|ar|a)|arrum[ea]|refator[ea]; implement := implement(?:e|ar|a)|apli(?:que|car);
    write := escrev(?:a|er|e); review := revisao; make := faca|facas|fazer|faz|dar|de(?= (?:push|commit))|da(?= (?:push|commit)); commit := comm?it(?:e|ar|a); push := suba|subir|sobe|envie;
    delete := apag(?:ue|ues|ar|a)|delet(?:ar|a)|exclu(?:a|ir|i)|remov(?:a|er); install := instal(?:e|es|ar|a); create := cri(?:e|es|ar|a)|abra; add := adicion(?:e|es|ar|a);
    run := rod(?:e|ar|a)|execut(?:ar|a); use := usar|usa|utilize; delegate := delegue|delegar; leave := deix[ea]; alone := em paz|como esta|quieto;
    explain := expli(?:que|ca)|diga|diz|revis[ea]|analis[ea]|olh[ea]|investig(?:ue|a)|veja|verifique; anything else := mais nada; anything := nada|qualquer coisa|algo;
    any := nenhuma?|qualquer; files := arquivos?|ficheiros?; code := codigo; changes := alterac(?:ao|oes)|mudancas?|modificac(?:ao|oes); folder := pasta|diretorio;
    new := nov[ao]s?; dependencies := dependencias?|pacotes?|bibliotecas?; subagents := sub-?agentes?|agentes; tests := testes; migrations := migrac(?:ao|oes);
    outside := fora d[aeo]; except := exceto|alem d[aeo]; only := so|somente|apenas; the := os?|as?; a := uma?; in := em|n[ao]s?|dentro d[aeo]; of := d[aeo]s?; to := para|pr[ao];
    or := nem|ou; and := e; but := mas; if := se|quando; that := que; says := disse; remote := remoto; repo := repositorio|projeto`),
  order: [
    ...ORDER,
    [/\b(files|changes|dependencies) any\b/gi, 'any $1'],
    rule("^((?:but |and )?)yet don't (.*)", "$1don't $2 yet"),
  ],
}

export const FRENCH: Language = {
  words:
    glossary(`without asking := sans (?:me |m')?(?:le )?(?:demander|consulter|prevenir)|sans mon (?:accord|autorisation|feu vert|aval)|sans ma (?:permission|validation|confirmation);
    until I agree := tant que je|avant que je|avant mon accord; ask me := demande[sz]?[- ]moi(?: (?:la )?(?:confirmation|permission))?|demandez?(?: (?:une |la )?(?:confirmation|permission)| mon accord)?|previens[- ]moi;
    wait for my approval := attend(?:s|ez) (?:mon|ma) (?:feu vert|\\w+); before := avant de|avant d'|avant; read-only := (?:mode |en )?lecture seule; please := s'il (?:te|vous) plait|stp|svp|merci de|surtout|veuillez;
    yet := pour l'instant|pour le moment|encore|tout de suite; don't := tu ne dois|interdi(?:t|ction) de|evitez? de|ne|n'; no := pas de|pas d'; without := sans; pas := pas|jamais;
    change := modifi(?:e|ez|er|es)|change[zr]?|edite[zr]?|mets a jour; touch := touche[zrs]?; work := travaillez?; fix := corrige[zr]?|repare[zr]?|refactorise; implement := implemente[zr]?|applique[zr]?;
    write := ecri(?:s|vez|re); review := revue|relecture; make := fais|faites|faire|apportez?|effectuez?; commit := committ?e[zr]?; push := pousse[zr]?|pushe[zr]?; deploy := deploie|deployer;
    delete := supprime[zr]?|efface[zr]?; install := installe[zr]?; create := cree[zr]?|ouvre; add := r?ajoute[zr]?; run := lance[zr]?|execute[zr]?; use := utilise[zr]?; delegate := delegue[zr]?;
    leave := laissez?; alone := tranquille|tel quel|intact; explain := expliquez?(?:-moi)?|dis-moi|regardez?|analysez?|relis|verifiez?|examinez?|cherchez?; anything := rien|quoi que ce soit;
    any := aucune?|toute?; else := d'autre; files := fichiers?; changes := changements?|modifications?|modifs?; folder := dossier|repertoire; new := nouve(?:aux?|lles?|l);
    dependencies := dependances?|paquets?|bibliotheques?|librairies?; subagents := sous-agents?; outside := en dehors d[eu]|hors d[eu]; except := sauf|a part;
    only := uniquement|seulement|juste; the := les?|la|l'|aux?; a := une?; in := dans; of := des?|du|d'; à := a; or := ni|ou; and := et; but := mais; if := si|quand; that := que|qui|qu';
    says := dit; repo := depot|projet`),
  order: [
    [/ à /g, ' '],
    rule(`don't (${VERB}|work) that `, 'only $1 '),
    rule(`(don't|without) anything (${VERB})`, '$1 $2 anything'),
    rule(`don't (${VERB}) no `, "don't $1 "),
    [/ pas\b/g, ''],
    [/\b(or|make|add|create|use|install|delete|write) of /g, '$1 '],
    rule(`(don't ${VERB}) yet (.+)`, '$1 $2 yet'),
    rule('^((?:but |and )?)any (?=changes|new|commit|push|dependencies)', '$1no '),
    ...ORDER,
  ],
}
