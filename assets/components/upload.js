// A websocket message has a size limit, so a file goes in pieces, each sent when the last has arrived.
const PIECE_BYTES = 1_500_000

function base64(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader()
    reader.onload = () => resolve(reader.result.slice(reader.result.lastIndexOf(",") + 1))
    reader.onerror = () => reject(reader.error)
    reader.readAsDataURL(blob)
  })
}

export function render({model}) {
  const input = make("input", {type: "file", accept: model.accept, onchange: () => start(input.files[0])})
  const caption = make("span")
  const problem = make("p", {role: "alert"})
  const ondrop = (event) => {
    event.preventDefault()
    start(event.dataTransfer.files[0])
  }
  const target = make("label", {ondrop, ondragover: (event) => event.preventDefault()}, input, caption)
  let file = null, transfer = 0

  function finish(text = "") {
    file = null
    input.value = ""
    caption.textContent = model.label
    problem.textContent = text
    problem.hidden = !text
  }

  function start(chosen) {
    if (!chosen) return
    if (chosen.size > model.max_bytes) {
      const mb = (bytes) => `${Math.ceil(bytes / 1e6).toLocaleString("en")} MB`
      return finish(`${chosen.name} is too large: it has ${mb(chosen.size)}, and the limit is ${mb(model.max_bytes)}.`)
    }
    file = chosen
    problem.hidden = true
    send(++transfer, 0)
  }

  async function send(number, offset) {
    const {name, size} = file
    caption.textContent = `Uploading… ${Math.round(100 * offset / (size || 1))}%`
    try {
      const piece = size ? await base64(file.slice(offset, offset + PIECE_BYTES)) : ""
      if (number === transfer) model.send_msg({transfer, name, size, offset, piece})
    } catch {
      finish(`${name} could not be read.`)
    }
  }

  model.on("msg:custom", (reply) => {
    if (reply.transfer !== transfer || !file) return
    if (reply.error || reply.received === file.size) finish(reply.error)
    else send(transfer, reply.received)
  })
  follow(model, ["label"], () => finish())
  return make("div", {class: "upload"}, target, problem)
}
