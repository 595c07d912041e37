import { each, type Rule, type Rules } from '../call.ts'
import { parseFlags } from '../flags.ts'
import { subcommands } from './subcommands.ts'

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
    read: `get|describe|logs|top|explain|events|version|api-resources|api-versions, auth can-i|whoami,
      config view|current-context|get-contexts|get-clusters, rollout status|history`,
    remoteWrite: 'create|expose',
    remoteDestructive: `apply|delete|edit|patch|replace|scale|autoscale|set|label|annotate|taint|drain|cordon|uncordon|run,
      exec|cp|debug, rollout restart|undo|pause|resume`,
    flags: {
      plain: '-A --all-namespaces',
      valued: '-clno --namespace --context --output --selector --container',
      // A kubeconfig can name a program to run.
      unsafe: '--kubeconfig --kuberc --cache-dir --log-file --log-dir --profile --profile-output',
    },
  }),
  helm: subcommands({
    read: 'list|ls|status|history|get|version, repo list',
    remoteDestructive: 'install|upgrade|uninstall|delete|rollback|push',
    flags: {
      plain: '-Aa --all --all-namespaces',
      valued: '-no --namespace --kube-context --output',
      unsafe: '--kubeconfig',
    },
  }),
  ...each(
    'docker podman',
    subcommands({
      read: `ps|images|logs|inspect|version|info|top|port|history|diff, container|image|volume|network ls|list|inspect,
      compose ps|logs|ls|images`,
      remoteDestructive: 'push, image|manifest|compose push',
      flags: { valued: '--format --filter', unsafe: '--config --runtime --conmon' },
    }),
  ),
  ...each(
    'terraform tofu',
    subcommands({ read: 'version', remoteDestructive: 'apply|destroy|import, state push|rm|mv' }),
  ),
  pulumi: subcommands({ remoteDestructive: 'up|destroy' }),
  glab: subcommands({ remoteDestructive: 'issue|mr|release create|note|close|update|delete|merge|approve' }),
  ...each(
    'vercel netlify wrangler fly flyctl firebase serverless cdk',
    subcommands({ remoteDestructive: 'deploy|publish|destroy' }),
  ),
  ...each('aws gcloud gsutil az', byVerb),
}
