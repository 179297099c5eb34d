// Drives the test server with E2B's own client, and prints what it saw as JSON.
const net = require('node:net')
const [apiKey, apiUrl, sandboxUrl] = process.argv.slice(2)

// Every connection, with or without TLS, starts here. Only the test server's get through.
const allowed = [apiUrl, sandboxUrl].map((url) => new URL(url).host)
const connect = net.Socket.prototype.connect
let connections = 0
net.Socket.prototype.connect = function (...args) {
  const { host, port } = args.flat()[0]
  if (!allowed.includes(`${host}:${port}`)) {
    console.error(`refused a connection to ${host}:${port}`)
    process.exit(2)
  }
  connections++
  return connect.apply(this, args)
}

const { Sandbox } = require('e2b')
const options = { apiKey, apiUrl, sandboxUrl, domain: 'e2b.invalid' }
const failure = (promise) => promise.then(() => 'no error', (error) => error.name)

async function main() {
  const seen = {}
  const box = await Sandbox.create({
    ...options,
    timeoutMs: 190_000,
    allowInternetAccess: false,
    network: { allowPublicTraffic: false },
    envs: { GREETING: 'héllo' },
  })
  const info = await box.getInfo()
  seen.info = {
    seconds: (info.endAt - info.startedAt) / 1000,
    internet: info.allowInternetAccess,
    public: info.network.allowPublicTraffic,
    onTimeout: info.lifecycle.onTimeout,
    memoryMB: info.memoryMB,
  }

  seen.python = (await box.commands.run(`python3 -c 'print(6 * 7)'; echo $GREETING >/tmp/kept`)).stdout
  seen.failed = await box.commands.run('cat /tmp/kept >&2; exit 3').catch(({ exitCode, stderr }) => ({ exitCode, stderr }))

  const reader = await box.commands.run('read -r line; echo "got $line"', { background: true, stdin: true })
  seen.listed = (await box.commands.list()).some(({ pid }) => pid === reader.pid)
  await box.commands.sendStdin(reader.pid, 'a line\n')
  seen.stdin = (await reader.wait()).stdout

  const stranger = new Sandbox({ ...options, sandboxId: box.sandboxId, envdVersion: info.envdVersion })
  seen.withoutToken = await failure(stranger.commands.run('true'))
  seen.wrongKey = await failure(Sandbox.create({ ...options, apiKey: 'e2b_00' }))
  seen.killed = [await Sandbox.kill(box.sandboxId, options), await Sandbox.kill(box.sandboxId, options)]
  seen.afterKill = await failure(box.commands.run('true'))
  seen.guarded = connections > 0
  console.log(JSON.stringify(seen))
}

main().then(() => process.exit(0))
