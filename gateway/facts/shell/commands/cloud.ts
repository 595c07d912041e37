import { is } from '../arg.ts'
import { each, type Rule, type Rules } from '../call.ts'
import { parseFlags } from '../flags.ts'
import { COBRA, subcommands } from './subcommands.ts'

const CHANGING_VERB =
  /^(create|delete|update|put|set|add|remove|deploy|start|stop|restart|reboot|run|terminate|modify|attach|detach|invoke|send|publish|upload|rm|mb|rb)(-|$)/

/** For the large cloud clients, whose reads the operator lists: only their writes are recognised, by verb. */
const byVerb: Rule = (call) => {
  const { operands } = parseFlags(call.args, { valued: '--profile --region --project --exclude --include' })
  const words = operands.map((arg) => arg.text)
  const copy = words.findIndex((word) => /^(cp|sync|rsync)$/.test(word))
  // A flag's value may stand anywhere, so any bucket after the first path counts as the destination.
  const uploads = copy >= 0 && words.slice(copy + 2).some((word) => /^(s3|gs):/.test(word))
  const verbs = words.slice(0, 4).filter((word) => word === 'mv' || CHANGING_VERB.test(word))
  if (uploads || (verbs.length > 0 && !/^config/.test(words[0] ?? '') && !/^(list|describe)$/.test(words[2] ?? ''))) {
    call.changes('destructive', 'remote')
    if (verbs.some((verb) => /^(delete|remove|terminate|rm|rb)/.test(verb))) call.effect('delete')
  }
  call.refuse('is not known to only read', 'ask the user to add it to the commands that read')
}

export const cloud: Rules = {
  kubectl: subcommands({
    read: {
      [`get|describe|top|explain|events|version|api-resources|api-versions|cluster-info, auth can-i|whoami,
        config view|current-context|get-contexts|get-clusters, rollout status|history`]: {
        plain: `-ARw all-namespaces watch watch-only no-headers show-labels show-kind show-managed-fields show-events list
          ignore-not-found recursive containers client short minify flatten namespaced`,
        valued: `-Lflo output selector field-selector sort-by filename label-columns template for types api-group verbs
          api-version revision timeout chunk-size subresource`,
        // `kubectl cluster-info dump` writes a folder.
        check: (call, { operands }) => is(operands[0], 'dump') && call.refuse('may write files'),
      },
      logs: {
        plain: '-fp follow previous timestamps prefix all-containers all-pods ignore-errors',
        valued: '-cl container selector tail since since-time limit-bytes max-log-requests',
      },
    },
    remoteWrite: 'create|expose',
    remoteDestructive: `apply|delete|edit|patch|replace|scale|autoscale|set|label|annotate|taint|drain|cordon|uncordon|run,
      exec|cp|debug, rollout restart|undo|pause|resume, certificate approve|deny`,
    escalating: 'kubeconfig kuberc edit cache-dir log-file log-dir profile profile-output',
    flags: { ...COBRA, valued: '-n namespace context cluster request-timeout as' },
  }),
  helm: subcommands({
    read: {
      'list|ls|status|history|get|version, repo list, search repo': {
        plain: '-Aaq all all-namespaces short deployed failed pending superseded uninstalled date reverse versions',
        valued: '-fo output filter revision max',
      },
    },
    remoteDestructive: 'install|upgrade|uninstall|delete|del|un|rollback|push|test',
    flags: { ...COBRA, valued: '-n namespace kube-context' },
  }),
  ...each(
    'docker podman',
    subcommands({
      read: {
        [`ps|images|inspect|version|info|top|port|history|diff|stats, system df|info, context ls|show,
          container|image|volume|network ls|list|inspect, compose ps|ls|images|version`]: {
          plain: '-alqsv all latest quiet size no-trunc digests no-stream services verbose',
          valued: '-fn format filter last type status',
        },
        'logs, container|compose logs': {
          plain: '-ft follow timestamps details no-color no-log-prefix',
          valued: '-n tail since until',
        },
      },
      remoteDestructive: 'push, image|manifest|compose push',
      flags: COBRA,
    }),
  ),
  ...each(
    'terraform tofu',
    subcommands({ read: { version: { plain: '-json' } }, remoteDestructive: 'apply|destroy|import, state push|rm|mv' }),
  ),
  pulumi: subcommands({ remoteDestructive: 'up|destroy' }),
  glab: subcommands({ remoteDestructive: 'issue|mr|release create|note|close|update|delete|merge|approve' }),
  ...each(
    'vercel netlify wrangler fly flyctl firebase serverless cdk',
    subcommands({ remoteDestructive: 'deploy|publish|destroy' }),
  ),
  ...each('aws gcloud gsutil az', byVerb),
}
