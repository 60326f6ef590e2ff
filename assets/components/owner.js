// The token is kept for this tab alone, so that a reload stays the owner's.
const STORED = "qrc-owner"

export function render({model}) {
  const present = () => {
    const offered = new URLSearchParams(location.hash.slice(1)).get("owner")
    if (offered) {
      sessionStorage.setItem(STORED, offered)
      history.replaceState(null, "", location.pathname + location.search)
    }
    const token = sessionStorage.getItem(STORED)
    if (token) whenDrawn(() => model.send_msg(token))
  }
  // The server's answers are lost while the page is still being drawn.
  const whenDrawn = (act) => model.document.is_idle ? act() : setTimeout(whenDrawn, 50, act)
  // This comes before "hashchange", on which Panel would copy the token into the history.
  addEventListener("popstate", present)
  present()
}
