#!/usr/bin/env node
// A hook runs before every tool call. So this is CommonJS, which starts sooner, and a hook loads nothing else.
const [command, ...args] = process.argv.slice(2)
if (command === 'hook' && !args.includes('--help') && !args.includes('-h')) require('./hosts/hook.cjs')
// The build joins main.ts and what it imports into this file.
else require('./bundle.cjs')
