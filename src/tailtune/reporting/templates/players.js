// Renders the cell verdicts and the audio players. Run data enters the page as text nodes only, never as HTML.
const CONTEXTS = ["initial", "medial", "final"].flatMap((position) => [`${position} opening`, `${position} inside`]);

function appendElement(parent, tagName, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tagName), properties));
}

function appendHeaderRow(table, columnNames) {
  const row = table.insertRow();
  for (const columnName of columnNames) appendElement(row, "th", { textContent: columnName });
}

function formatPercent(proportion) {
  return proportion === null ? "–" : Math.round(100 * proportion);
}

// Converts the arrays that page.py writes to objects. A context is a word position and a carrier phrase.
function parseRun({ words, cells, ...properties }) {
  return {
    ...properties,
    words: words.map(([letter, position, frame, word, expectedPhones, samples]) => (
      { letter, context: `${position} ${frame}`, word, expectedPhones, samples }
    )),
    cells: cells.map(([letter, position, frame, accuracy, floor, verdict]) => (
      { letter, context: `${position} ${frame}`, accuracy, floor, verdict }
    )),
  };
}

function renderSample(tableCell, audioUrl, [clip, predictedPhones, outcome]) {
  if (clip) {
    const src = `${audioUrl}${encodeURIComponent(clip)}.flac`;
    appendElement(tableCell, "audio", { controls: true, preload: "none", src });
  }
  appendElement(tableCell, "span", { className: outcome, textContent: `recognized: ${predictedPhones || "nothing"}` });
}

// Lists the probe words of `selectedLetter`, in `selectedContext` or, if that is undefined, in all contexts.
function renderWords(table, run, selectedLetter, selectedContext) {
  table.replaceChildren();
  appendHeaderRow(table, ["word", "context", "expected", ...run.labels]);
  for (const { letter, context, word, expectedPhones, samples } of run.words) {
    if (letter !== selectedLetter || (selectedContext && context !== selectedContext)) continue;
    const row = table.insertRow();
    for (const text of [word, context, expectedPhones]) row.insertCell().textContent = text;
    for (const sample of samples) {
      const tableCell = row.insertCell();
      if (sample) renderSample(tableCell, run.audioUrl, sample);
    }
  }
}

// Shows a button for each cell of an audit, which calls `selectWords(letter, context)`.
function renderCellVerdicts(table, cells, selectWords) {
  table.replaceChildren();
  if (!cells.length) return;
  table.createCaption().textContent = "Accuracy / human floor, in percent. Failing cells are outlined.";
  appendHeaderRow(table, ["letter", ...CONTEXTS]);
  for (const letter of new Set(cells.map((cell) => cell.letter))) {
    const row = table.insertRow();
    row.insertCell().textContent = letter;
    for (const context of CONTEXTS) {
      const tableCell = row.insertCell();
      const cell = cells.find((candidate) => candidate.letter === letter && candidate.context === context);
      if (!cell) continue;
      appendElement(tableCell, "button", {
        className: cell.verdict,
        title: cell.verdict,
        textContent: `${formatPercent(cell.accuracy)} / ${formatPercent(cell.floor)}`,
        onclick: () => selectWords(letter, context),
      });
    }
  }
}

function initializePlayers(container) {
  const runs = JSON.parse(container.querySelector("script").textContent).map(parseRun);
  const runMenu = container.querySelector(".run");
  const letterMenu = container.querySelector(".letter");

  function selectWords(letter, context) {
    letterMenu.value = letter;
    renderWords(container.querySelector(".words"), runs[runMenu.selectedIndex], letter, context);
  }

  function renderSelectedRun() {
    const run = runs[runMenu.selectedIndex];
    const letters = [...new Set(run.words.map((word) => word.letter))];
    const selectedLetter = letters.includes(letterMenu.value) ? letterMenu.value : letters[0];
    letterMenu.replaceChildren(...letters.map((letter) => new Option(letter)));
    renderCellVerdicts(container.querySelector(".explorer"), run.cells, selectWords);
    selectWords(selectedLetter);
  }

  runMenu.append(...runs.map((run) => new Option(run.name)));
  runMenu.onchange = renderSelectedRun;
  letterMenu.onchange = () => selectWords(letterMenu.value);
  renderSelectedRun();
}

document.querySelectorAll(".players").forEach(initializePlayers);
