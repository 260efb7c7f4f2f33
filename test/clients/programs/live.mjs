// Each exchange goes in lockstep, so it ends only if every message passes at once.
import { once } from 'node:events'
import { createRequire } from 'node:module'

const [kind, host] = process.argv.slice(2)
const headers = { authorization: `Bearer ${process.env.KEY}` }

const exchanges = {
  async grpc() {
    const grpc = createRequire('/opt/sdks/')('@grpc/grpc-js')
    const client = new grpc.Client(host, grpc.credentials.createSsl())
    const call = client.makeBidiStreamRequest(
      '/lab.Echo/Chat',
      Buffer.from,
      String,
      grpc.Metadata.fromHttp2Headers(headers),
    )
    for (const text of ['one', 'two']) {
      call.write(text)
      console.log(...(await once(call, 'data')))
    }
    const [{ code, metadata }] = await once(call.end(), 'status')
    console.log(code, ...metadata.get('x-last'))
    client.close()
  },
  async websocket() {
    const socket = new WebSocket(`wss://${host}`, { headers })
    await once(socket, 'open')
    for (const text of ['one', 'two']) {
      socket.send(text)
      console.log((await once(socket, 'message'))[0].data)
    }
    socket.close()
    console.log((await once(socket, 'close'))[0].wasClean)
  },
  async events() {
    const { body } = await fetch(`https://${host}/events`, { headers })
    for await (const text of body.pipeThrough(new TextDecoderStream())) {
      console.log(text.trim())
      if (text.includes('one')) await fetch(`https://${host}/next`, { headers })
    }
  },
}

await exchanges[kind]()
