"""The page that asks for the access token. It stands alone, since a stranger gets no other file."""

from conatlas.components.pages.shell import NAME, SEND_TOKEN
from conatlas.components.theme import FONT, INK

STYLE = f"""
body {{ margin: 0; padding-top: 18vh; background: #f4f6f9; color: {INK}; font: 15px/1.45 {FONT}; }}
main {{ max-width: 380px; margin: auto; padding: 12px 28px 28px; border: 1px solid #dde2e8; border-radius: 8px;
  background: #fff; }}
input, button {{ box-sizing: border-box; width: 100%; margin-top: 8px; padding: 9px; border-radius: 4px;
  font: inherit; }}
input {{ border: 1px solid #8a9bb0; }}
button {{ border: 0; background: #1864ab; color: #fff; cursor: pointer; }}
[role=alert] {{ color: #b3261e; }}"""


def login_page(*, wrong: bool, shared: bool) -> str:
    """A server that is not `shared` may be used without the token, and the page says so."""
    alert = '<p role="alert">That is not the token. It may have changed at a restart.</p>' if wrong else ""
    advice = "Ask whoever runs this server for its access token."
    if not shared:
        advice = 'Open the link that the server printed when it last started, or <a href="./">go on without it</a>.'
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{NAME}</title><link rel="icon" href="data:,">'
        f'<meta name="viewport" content="width=device-width"><style>{STYLE}</style><main><h1>{NAME}</h1>'
        f"<p>{advice}</p>{alert}"
        '<form method="post"><label>Access token<input name="token" type="password" required autofocus></label>'
        f"<button>Enter</button></form></main><script>{SEND_TOKEN}</script></html>"
    )
