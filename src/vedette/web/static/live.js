const now = document.getElementById("now");
const lost = document.getElementById("lost");
const PATIENCE_MS = 5000;

let timer = setTimeout(markLost, PATIENCE_MS);

function markLost() {
  lost.hidden = false;
}

new EventSource("/live").onmessage = ({ data }) => {
  // Replacing the content would undo a selection that someone is about to copy.
  if (getSelection().isCollapsed) now.innerHTML = JSON.parse(data);
  lost.hidden = true;
  clearTimeout(timer);
  timer = setTimeout(markLost, PATIENCE_MS);
};
