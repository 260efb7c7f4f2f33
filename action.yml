name: reeval
description: Run evals of AI agents in Docker sandboxes, with brokered API keys and recorded egress.
branding:
  icon: shield
  color: green

inputs:
  command:
    description: What to do, one of `run`, `plan` and `merge`.
    default: run
  working-directory:
    description: The project's folder, which has `evals/`. Other paths are relative to it.
    default: .
  config:
    description: The config, if it is not `reeval.config.ts`.
  profile:
    description: One of the config's profiles.
  filter:
    description: Parts of files' paths or evals' names, one on each line.
  shard:
    description: One part of the run, such as `2/3`.
  concurrency:
    description: Attempts at a time. The default is 4.
  out:
    description: Where the records go. The default is `.reeval/runs/<id>`.
  secrets:
    description: Secrets as `NAME=value` lines in dotenv syntax. All are masked, and only those that the plan names are used.
  baseline:
    description: The folder of an earlier run to compare with.
  artifact-name:
    description: The name of the artifact with the records. The default is `reeval-<id>`.
  verbose:
    description: Print a line for each request or tunnel.
    default: "false"

outputs:
  result:
    description: One of `passed`, `failed`, `error`, `incomplete` and `skipped`, or `unjudged` for a shard.
  passed:
    description: The number of attempts that passed.
  failed:
    description: The number of attempts that failed.
  errors:
    description: The number of attempts that ended in an infrastructure error.
  refused:
    description: The number of requests and connections that the gateway refused.
  run-dir:
    description: The folder with the records.

runs:
  using: node24
  main: dist/action.js
  post: dist/post.js
