// Simplified and traditional characters.
import { glossary, type Language, rule, VERB, VERBS } from './language.ts'

export const CHINESE: Language = {
  words:
    glossary(`users := 用[户戶]; cannot := (?<=[^你也都])不能; := 每次; forget := 忘[记記了]?; 的别 := [分区區类類级級特识識性个個][别別]|[别別][人的名]|要不要|[会會]不[会會]|能不能; without-asking := 未[经經]我?(?:的)?(?:同意|允[许許]|[确確][认認]|[许許]可)|[没沒]有?我的?(?:同意|允[许許]|[确確][认認])|擅自;
    ask me := (?:先|要|必[须須]|都)*(?:[问問](?:一下|[过過])?我(?:一下)?|(?:跟|和|向|找|与)我[确確][认認](?:一下)?|(?:征得|征求|[经經][过過])我的?同意); wait for my approval , := 等我(?:[确確][认認]|同意|批准)(?:之?[后後]|了)?(?:再.{1,6})?;
    before := 之前|以前|前(?!端); read-only := 只[读讀](?:模式)?(?=$|[, ]); don't change anything := 不改(?:代[码碼])?$|(?:什[么麼]|啥)(?:都|也)(?:不要|[别別])(?:改|[动動]);
    don't := 不要|不准|不[许許]|不得|不可以|不能|[请請]勿|切勿|禁止|[严嚴]禁|不允[许許]|不用|[别別]|勿; yet := [暂暫][时時]|[暂暫]|先|目前|[现現]在; please := [请請]|千[万萬]|[绝絕][对對]|你|麻[烦煩]|注意|也|都|直接|自[动動]|自己;
    fix := 修[复復]|修一下|修好|重[构構]|[优優]化|改成|改[为為]; change := 修改|改[动動]|更改|[变變]更|[编編][辑輯]|改; run := [运運]行|[执執]行|跑|[启啟][动動]; implement := [实實][现現]|[动動]手; touch := [动動]|碰; write := [写寫]; make := 做|[进進]行;
    commit := 提交; force-push := [强強]推|[强強]制推送; push := 推送|推; deploy := 部署|[发發]布; merge := 合[并併]; delete := [删刪]除|[删刪]掉|[删刪]|移除; install := 安[装裝]|[装裝];
    create new := 新建|新增; create := [创創]建|建立|生成; add := 添加|增加|引入|加; use := 使用|[调調]用|用|[开開]|派; delegate := 委派;
    explain := 解[释釋]|分析|看看|看一下|看下|看|[检檢]查|[审審]查|告[诉訴]我|排查|[说說]明|[给給]我?出?(?:方案|建[议議]); anything := 任何(?:[东東]西|内容|內容)|[东東]西; any := 任何; else-of := 其[他它]的?;
    folder := 文件[夹夾]|目[录錄]|[资資]料[夹夾]; files := 文件|[档檔]案; code := 代[码碼]|程式[码碼]|源[码碼]; new := 新的?|[额額]外的?; dependencies := (?:第三方)?(?:依[赖賴]包?|套件|[库庫]|包);
    subagents := 子代理|子智能[体體]|子 ?agent; tests := [测測][试試](?:用例)?; backend := [后後]端; frontend := 前端; docs := 文[档]; migrations := (?:[数數][据據][库庫])?[迁遷]移; to remote := 到?[远遠][程端](?:[仓倉][库庫])?;
    only := 只能|只[许許]|只允[许許]|只|[仅僅]; or := 或者|或|和|、|以及; , but := 但是|但|不[过過]; , and := 然[后後]|[并並]且?; if := 如果|若; says := [说說]; why := [为為]什[么麼]; outside := 以外|之外; existing := [现現]有的?;
    := 下面的|下的|[里裡]面?的?|中的|下|的|了|吧|啊|哦|哈|去|再|在|[对對]|把|一下`),
  order: [
    rule('^(.*?) ?without-asking ?(.*)$', '$1 $2 without asking'),
    rule(`^(?:please )*(${VERB}.*?) before (?:please )*ask me`, 'ask me before $1'),
    rule(`don't (?:please |yet )+`, "don't "),
    rule(`don't (.+) make (?:any )?change$`, "don't change $1"),
    rule(`make (?:any )?(?:code )?change\\b`, 'make changes'),
    rule(
      `^((?:but )?)((?!(?:please|yet|but|and|only|explain|if|why|says)\\b)\\S+(?: (?:folder|files|code))?) (?:please |yet )*don't (${VERBS})$`,
      "$1don't $3 $2",
    ),
    rule("^((?:but |and )?)(?:please )*yet (?:please )*(don't .*)", '$1$2 yet'),
    rule(
      `(\\S+) (?:please )?(?:yet )?(don't ${VERB})(?<=(?:commit|push|explain|files|code) (?:please )?(?:yet )?don't \\w+)`,
      '$1, $2',
    ),
    rule(`(${VERB}) (\\S+(?: folder)?) outside.*`, '$1 anything outside $2'),
    rule('else-of (\\w+)', 'other $1'),
    rule('\\b(folder|files) (?:any )?(?:files|code|anything)\\b', '$1'),
    rule('\\b(commit|push) (commit|push)\\b', '$1 or $2'),
    rule('^only (\\S+(?: folder)?) (change)$', 'only $2 $1'),
    rule('^yet ', 'first '),
  ],
}
