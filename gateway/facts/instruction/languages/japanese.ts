// The verb comes last and its negation after it, so each clause is turned round.
import { glossary, type Language, rule, VERB, VERBS } from './language.ts'

export const JAPANESE: Language = {
  words:
    glossary(`so-that := し?ないよう(?:に|な)(?!して|お願|$|注意)|し?(?:ないで|ずに)(?=も?(?:いい|良い|済|大丈夫)|.*(?:方法|でき|可能)|[^,。]*(?:てしま|ている|になる))|禁止(?=[のに]); says := と(?:言|書い|いう|表示|出); unasked := 勝手に|(?:許可|確認|承認)(?:なし|なく|無し)[にで]?|無断で;
    not , := (?:し|行わ|加え|せ)?(?:ないで|ずに?|ないこと|ないように(?:して)?)(?:おいて|ください|下さい|ほしい|欲しい|くれ|ね)*|(?:し|っ)?(?:ては|ちゃ)(?:いけ(?:ない|ません)|だめ|ダメ|なりません)|禁止(?:です)?|厳禁|不要(?:です)?|(?:する|る)な(?=$|[よ!])|なしで|しない$;
    ask me := (?:必ず|私に|一度)*(?:確認|相談|許可|承認)(?:して|を(?:取|と)って|を求めて|を得て)|聞いて; before := (?:する|の|を行う)?前に(?:は)?; read-only := 読み取り専用(?:で(?:す)?)?(?=$|お願);
    please := してください|して下さい|ください|下さい|お願いします|絶対に?|一切|決して; yet := まだ|今は|とりあえず; change := 変更|編集|書き換え|変え|いじら|いじ|弄ら; touch := 触ら|触れ|触|さわら|手を(?:加え|付け|つけ|入れ);
    fix := 修正|直さ|直して|リファクタ(?:リング)?; implement := 実装; write := 書か|書いて; commit := コミット; push := プッシュ; deploy := デプロイ; merge := マージ; delete := 削除|消さ|消す; install := インストール;
    create := 作成|作ら|作って; add := 追加|増やさ|入れ|導入|記録; run := 実行|走らせ|起動|流さ; use := 使わ|使用|利用; delegate := 委任|委譲; explain := 説明|調査|レビュー|教えて|調べて|分析|見て|確認;
    anything := 何も|なにも; other := 他の|ほかの; files := ファイル; code := ソースコード|コード|ソース; folder := フォルダー?|ディレクトリ; new := 新しい|新規の?|新たな; existing := 既存の;
    dependencies := 依存関係|依存(?:パッケージ|ライブラリ)?|パッケージ|ライブラリ; subagents := サブエージェント; tests := テスト(?:コード)?; backend := バックエンド; frontend := フロントエンド; docs := ドキュメント;
    migrations := マイグレーション; remote := リモート; outside := 以外; only := だけ|のみ; or := や|または|・|と(?=[ァ-ヶa-zA-Z ]); if := 場合|なら; , but := けど|ですが|ただし|でも;
    done , := して|し(?=$); := 配下|以下|の中|内|には|は|を|に|の|も|へ|で|です|ね|よ`),
  order: [
    [/\b(?:please|done) ?/g, ''],
    rule('^(.*)\\byet (.*) not$', '$1$2 not yet'),
    rule('^(.*)\\bunasked (.*) not$', '$1$2 not without asking'),
    rule('\\b(commit|push) (commit|push)\\b', '$1 or $2'),
    rule('\\b(folder|files|code) (?:files|code|anything)\\b', '$1'),
    rule(`^(?:but )?(.*?) ?outside .*?(${VERBS}) not(.*)$`, "don't $2 anything outside $1$3"),
    rule(`^(?!.*\\b(?:if|says|so-that)\\b)(?:but )?(.*?) ?\\b(${VERBS}) not(.*)$`, "don't $2 $1$3"),
    rule('\\bpush remote', 'push to remote'),
    rule("^don't fix (?=\\S*[./])", "don't change "),
    rule(`^(.*?) ?\\b(${VERBS}) before ask me`, 'ask me before $2 $1'),
    rule('^(?:change|fix) (?:\\S+ )??(\\S+(?: folder)?) only.*', 'only change $1'),
    rule('^(.+) only (?:change|touch|fix)$', 'only change $1'),
    rule(`^(?!don't|ask|only)(.*?) ?\\b(${VERB})$`, '$2 the $1'),
  ],
}
