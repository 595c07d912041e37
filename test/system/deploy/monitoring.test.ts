import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { findProgram, ROOT } from '../../../build/tools.ts'
import { run } from '../../support/cli.ts'
import { scratch } from '../../support/gateway.ts'
import { HELM, render } from './helm.ts'

/** .ci/install-promtool puts it in .tools/. */
const PROMTOOL = findProgram('promtool', [join(ROOT, '.tools/promtool')]) ?? findProgram('promtool')

test.skipIf(!HELM || !(PROMTOOL || process.env.CI))('promtool accepts the alerts and the dashboard', async () => {
  const { find } = await render('full')
  const cwd = scratch()
  const promtool = async (command, name, content) => {
    writeFileSync(join(cwd, name), JSON.stringify(content))
    const { code, stdout, stderr } = await run(PROMTOOL, [command, 'rules', name], { cwd })
    expect(code, stdout + stderr).toBe(0)
  }
  const alerts = find('PrometheusRule').spec
  await promtool('check', 'alerts.json', alerts)
  const { panels } = JSON.parse(find('ConfigMap', '-dashboard').data['remit.json'])
  const queries = panels.flatMap((it) => it.targets).map((it) => it.expr.replaceAll('$__rate_interval', '5m'))
  const rules = queries.map((expr, i) => ({ record: `panel_${i}`, expr }))
  await promtool('check', 'dashboard.json', { groups: [{ name: 'dashboard', rules }] })

  const input_series = ['default/demo-remit', 'default/another'].map((job) => ({
    series: `remit_policy_stale{job="${job}",pod="a"}`,
    values: '1+0x10',
  }))
  const fired = {
    exp_labels: { severity: 'warning', job: 'default/demo-remit', pod: 'a' },
    exp_annotations: { summary: 'a cannot load the newest policy. /readyz says why.' },
  }
  const alert_rule_test = [
    { eval_time: '2m', alertname: 'RemitPolicyStale', exp_alerts: [] },
    { eval_time: '6m', alertname: 'RemitPolicyStale', exp_alerts: [fired] },
  ]
  const tests = [{ interval: '1m', input_series, alert_rule_test }]
  await promtool('test', 'test.json', { rule_files: ['alerts.json'], tests })

  const manual = readFileSync(join(ROOT, 'docs/metrics.md'), 'utf8')
  for (const name of JSON.stringify([alerts, queries]).match(/remit_\w+/g))
    expect(manual).toContain(`\`${name.replace(/_bucket$/, '')}\``)
})
