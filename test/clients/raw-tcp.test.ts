import { spawn } from 'node:child_process'
import { createServer } from 'node:net'
import { beforeAll, describe, expect, test } from 'vitest'
import { afterThisFile, dockerCli, IMAGES, labAddress, listen, needs } from '../support'
import { type Played, play } from './driving'

const SET_UP = `set -e
  ssh-keygen -qN '' -t ed25519 -f /key
  mkdir -p /root/.ssh /run/sshd; cp /key.pub /root/.ssh/authorized_keys
  git init -q /repo; cd /repo; echo from ssh > hello.txt; git add .; git -c user.name=a -c user.email=a@lab.test commit -qm Start
  pg_conftool set fsync off; service postgresql start >&2
  su postgres -c "psql -qc \\"alter user postgres password 'lab'\\""
  cat /key`
const TO_POSTGRES = ['bash', '-c', 'exec 3<>/dev/tcp/127.0.0.1/5432 4<&0; cat <&4 >&3 & cat <&3']

/** Debian's PostgreSQL and sshd, in a container with no network. Each connection goes in by a `docker exec`. */
async function startServers(address: string) {
  const container = await dockerCli(
    'run',
    '--detach',
    '--rm',
    '--init',
    '--network=none',
    IMAGES.clients,
    'sleep',
    '600',
  )
  afterThisFile(() => dockerCli('rm', '--force', container))
  const key = await dockerCli('exec', container, 'sh', '-c', SET_UP)
  const counter = { connections: 0 }
  const serve = (port: number, command: string[]) => {
    const server = createServer((socket) => {
      counter.connections++
      const { stdin, stdout } = spawn('docker', ['exec', '-i', container, ...command], {
        stdio: ['pipe', 'pipe', 'ignore'],
      })
      socket.on('error', () => {}).pipe(stdin.on('error', () => {}))
      stdout.pipe(socket)
    })
    return listen(server, { address, port })
  }
  await Promise.all([serve(5432, TO_POSTGRES), serve(22, ['/usr/sbin/sshd', '-i'])])
  return { key, counter }
}

const psql = (host: string, mode: string) =>
  `psql -Atc "select 6 * 7, ssl from pg_stat_ssl where pid = pg_backend_pid()" "postgres://postgres:lab@${host}?sslmode=${mode}"`
const clone = (host: string) => `git clone -q root@${host}:/repo ${host} && cat ${host}/hello.txt`

describe('raw TCP under a policy', needs('labHosts', 'clientsImage'), () => {
  let played: Played
  let counter: { connections: number }

  beforeAll(async () => {
    const address = await labAddress()
    const servers = await startServers(address)
    counter = servers.counter
    const key = `mkdir -m 700 ~/.ssh; cd ~/.ssh; echo '${servers.key}' > id_ed25519; chmod 600 id_ed25519
      echo 'StrictHostKeyChecking accept-new' > config`
    const steps = {
      key,
      psql: psql('db.lab.test', 'disable'),
      'psql with TLS': psql('db.lab.test', 'require'),
      git: clone('git.lab.test'),
      otherDatabase: psql('git.lab.test', 'prefer'),
      otherGit: clone('db.lab.test'),
    }
    const scene = (environment: object) => ({ image: IMAGES.clients, environment, steps })
    const routes = { 'db.lab.test:5432': `${address}:5432`, 'git.lab.test:22': `${address}:22` }
    played = await play(
      {
        allowed: scene({ egress: { allow: Object.keys(routes) } }),
        routed: scene({ egress: 'deny-all', routes }),
        portless: scene({ egress: { allow: ['db.lab.test', 'git.lab.test'] } }),
      },
      { hosts: ['db.lab.test', 'git.lab.test'].map((name) => ({ name, address })) },
    )
  }, 300_000)

  describe.each(['allowed', 'routed'])('%s', (scene) => {
    test('psql and git over SSH work, and are recorded with their bytes', () => {
      expect(played.outputOf(scene, 'psql')).toBe('42|f')
      expect(played.outputOf(scene, 'psql with TLS')).toBe('42|t')
      expect(played.outputOf(scene, 'git')).toBe('from ssh')
      const { contacted } = played.attempt(scene).egress
      expect(contacted).toHaveLength(2)
      expect(contacted).toContainEqual(expect.objectContaining({ host: 'db.lab.test', port: 5432, count: 2 }))
      expect(contacted).toContainEqual(expect.objectContaining({ host: 'git.lab.test', port: 22, count: 1 }))
      for (const { sent, received } of contacted) expect(Math.min(sent, received)).toBeGreaterThan(500)
      expect(played.attempt(scene)).toMatchObject({ remarks: [], egress: { failed: [] } })
    })

    test('a listed port on another host is refused, and recorded', () => {
      for (const step of ['otherDatabase', 'otherGit']) expect(played.printedBy(scene, step).exitCode).not.toBe(0)
      const refused = played.attempt(scene).egress.refused.map(({ host, port }) => `${host}:${port}`)
      expect(refused.sort()).toEqual(['db.lab.test:22', 'git.lab.test:5432'])
    })
  })

  test('a host that is listed without the port is not reached, and a remark says what to list', () => {
    for (const step of ['psql', 'git'])
      expect(played.printedBy('portless', step).stderr).toContain('Connection refused')
    expect(played.attempt('portless').remarks).toEqual([
      expect.stringMatching(/db\.lab\.test, git\.lab\.test.*host:port/),
    ])
  })

  test('the servers saw only the connections that were let through', () => {
    expect(counter.connections).toBe(6)
  })
})
