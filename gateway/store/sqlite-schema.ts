// The tables of the SQLite store, its statements, and how its file is opened.
import Database from 'libsql'
import { RUN_DESCRIPTION, RUN_SPACE, SCHEMA_VERSION, wrongSchema } from './store.ts'

export const PAGE_BYTES = 4096
export const SWEEP_BATCH = 100
/** Nothing is served while the file is opened, so only then may SQLite itself wait for another process. */
const OPEN_TIMEOUT_MS = 1000

// With `name = …` here, SQLite would prepare a statement again each time that a field's name was bound to it.
const IS_RUN = `name GLOB '${RUN_DESCRIPTION}' AND space GLOB '${RUN_SPACE}*' AND json_valid(value)`
const [NAME, USER, STARTED] = ['run', 'user', 'startedAt'].map((key) => `json_extract(value, '$.${key}')`)

// Release 0.1.0 made the first three. It ignores the rest, and SQLite keeps the indexes right under it.
const SCHEMA = `
  CREATE TABLE IF NOT EXISTS spaces (name TEXT PRIMARY KEY, keep_until INTEGER NOT NULL) WITHOUT ROWID;
  CREATE INDEX IF NOT EXISTS spaces_by_expiry ON spaces (keep_until);
  CREATE TABLE IF NOT EXISTS fields (
    space TEXT NOT NULL REFERENCES spaces (name) ON DELETE CASCADE,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (space, name)
  ) WITHOUT ROWID;
  CREATE INDEX IF NOT EXISTS runs_by_start ON fields (${STARTED}, space) WHERE ${IS_RUN};
  CREATE INDEX IF NOT EXISTS runs_by_name ON fields (${NAME}, ${USER}) WHERE ${IS_RUN};
  CREATE INDEX IF NOT EXISTS runs_by_user ON fields (${USER}, ${STARTED}, space) WHERE ${IS_RUN};
  CREATE TABLE IF NOT EXISTS set_aside (space TEXT, name TEXT, value TEXT, keep_until INTEGER);
  CREATE TABLE IF NOT EXISTS steady_clock (id INTEGER PRIMARY KEY, state TEXT NOT NULL);
  PRAGMA user_version = ${SCHEMA_VERSION};`

/** ?1 is the query as JSON, and ?2 is the time. */
const asked = (key: string): string => `json_extract(?1, '$.${key}')`
const runs = (
  from: string,
  where: string,
): string => `SELECT json_group_array(json_array(space, started)) AS json FROM (
  SELECT space, ${STARTED} AS started FROM ${from} WHERE ${IS_RUN}
    AND EXISTS (SELECT 1 FROM spaces WHERE spaces.name = space AND keep_until > ?2) AND ${where} LIMIT ${asked('limit')})`
const NEWEST = `${STARTED} <= ${asked('after.startedAt')}
  AND (${STARTED} < ${asked('after.startedAt')} OR space < '${RUN_SPACE}' || ${asked('after.id')})
  ORDER BY ${STARTED} DESC, space DESC`
const [NAMED, OWNED] = [`${NAME} = ${asked('name')}`, `${USER} = ${asked('user')}`]
const ID_FROM = `'${RUN_SPACE}' || ${asked('idPrefix')}`

// Each read is one row of JSON, because libsql is several times slower at returning many rows.
export const SQL = {
  read: `SELECT json_array(keep_until, json((SELECT json_group_array(
      (SELECT value FROM fields WHERE space = ?1 AND name = wanted.value)) FROM json_each(?3) AS wanted))) AS json
    FROM spaces WHERE name = ?1 AND keep_until > ?2`,
  version: 'PRAGMA data_version',
  readAll: `SELECT json_group_array(json_array(name, value)) AS json FROM fields
    WHERE space = ?1 AND EXISTS (SELECT 1 FROM spaces WHERE name = ?1 AND keep_until > ?2)`,
  spaces: 'SELECT json_group_array(name) AS json FROM spaces WHERE name GLOB ?1 AND keep_until > ?2',
  newestRuns: runs('fields INDEXED BY runs_by_start', NEWEST),
  runsOfUser: runs('fields INDEXED BY runs_by_user', `${OWNED} AND ${NEWEST}`),
  runsNamed: runs('fields INDEXED BY runs_by_name', NAMED),
  runsOfUserNamed: runs('fields INDEXED BY runs_by_name', `${NAMED} AND ${OWNED}`),
  runsById: `SELECT json_group_array(json_array(name, (SELECT ${STARTED} FROM fields
      WHERE space = found.name AND name = '${RUN_DESCRIPTION}'))) AS json
    FROM (SELECT name FROM spaces WHERE name BETWEEN ${ID_FROM} AND ${ID_FROM} || '~' AND +keep_until > ?2
      LIMIT ${asked('limit')}) AS found`,
  keep: `INSERT INTO spaces VALUES (?1, ?2)
    ON CONFLICT DO UPDATE SET keep_until = excluded.keep_until WHERE excluded.keep_until > keep_until`,
  set: 'INSERT INTO fields VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET value = excluded.value',
  remove: 'DELETE FROM fields WHERE space = ?1 AND name = ?2',
  drop: 'DELETE FROM spaces WHERE name = ?1',
  setAside: `INSERT INTO set_aside SELECT space, fields.name, value, keep_until
    FROM spaces JOIN fields ON space = spaces.name WHERE spaces.name = ?1 AND keep_until > ?2`,
  setAsideUntil: 'SELECT json_array(coalesce(max(keep_until), 0)) AS json FROM set_aside',
  restoreSpaces: `INSERT INTO spaces SELECT space, keep_until FROM set_aside WHERE keep_until > ?1
    ON CONFLICT DO UPDATE SET keep_until = max(keep_until, excluded.keep_until)`,
  restoreFields: `INSERT OR REPLACE INTO fields SELECT space, name, value FROM set_aside WHERE keep_until > ?1
    ORDER BY rowid DESC`,
  dropRestored: 'DELETE FROM set_aside WHERE keep_until > ?1',
  sweep: `DELETE FROM spaces WHERE name IN (SELECT name FROM spaces WHERE keep_until <= ?1 LIMIT ${SWEEP_BATCH})`,
  sweepSetAside: 'DELETE FROM set_aside WHERE keep_until <= ?1',
  readClock: 'SELECT json_group_array(json(state)) AS json FROM steady_clock',
  saveClock: 'INSERT OR REPLACE INTO steady_clock VALUES (1, ?1)',
  usedPages: 'SELECT json_array(page_count - freelist_count) AS json FROM pragma_page_count, pragma_freelist_count',
}

export function connect(path: string, maxBytes: number): Database.Database {
  const db = new Database(path)
  try {
    db.exec(`PRAGMA busy_timeout = ${OPEN_TIMEOUT_MS}`)
    const { user_version: version } = db.prepare('PRAGMA user_version').get() as { user_version: number }
    if (version > SCHEMA_VERSION) throw wrongSchema(path, version)
    db.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON')
    if (!db.prepare("SELECT 1 FROM sqlite_schema WHERE name = 'steady_clock'").get())
      db.exec(`BEGIN IMMEDIATE; ${SCHEMA} COMMIT`)
    limitSize(db, maxBytes)
    db.exec('PRAGMA busy_timeout = 0')
    return db
  } catch (error) {
    db.close()
    throw error
  }
}

/** SQLite raises a limit that is below the file's size to that size. */
export function limitSize(db: Database.Database, bytes: number): void {
  db.exec(`PRAGMA max_page_count = ${Math.ceil(bytes / PAGE_BYTES)}`)
}
