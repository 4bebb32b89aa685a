// Added to a report by the tests: works its controls, and records what a reader then sees.
(async () => {
  const fields = document.getElementById("filters").elements;
  const visible = (selector) =>
    [...document.querySelectorAll(selector)].filter((element) => element.checkVisibility());
  const texts = (selector) => visible(selector).map((element) => element.textContent);
  const settle = () => new Promise((resolve) => setTimeout(resolve, 10));

  function enter(field, text) {
    const option = [...(field.options ?? [])].find((choice) => choice.text === text);
    field.value = option ? option.value : text;
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }

  const seen = {};
  for (const [name, steps] of Object.entries(window.scenarios)) {
    document.querySelector("[type=reset]").click();
    await settle();
    for (const [target, text] of Object.entries(steps)) {
      if (text === null) document.querySelector(target).click();
      else enter(fields[target], text);
      await settle();
    }
    seen[name] = {
      rows: texts("#matrix tbody th"),
      columns: texts("#matrix thead th").slice(1),
      cells: visible("#matrix td").length,
      faults: texts("#faults .entry > summary"),
      open: texts("#open summary"),
      count: texts("#faults output")[0],
    };
  }

  // Each box in a closed entry forces a layout of its own.
  const MOST_MEASURED = 7;
  const fits = (box) => {
    const [frame, words] = [...box.children].map((part) => part.getBBox());
    return words.width > 0 && words.width < frame.width && words.height < frame.height;
  };
  const fill = (selector) => getComputedStyle(document.querySelector(selector)).fill;
  const page = {
    title: document.title,
    loads: document.querySelectorAll("img, link, iframe, [src], [href]").length,
    labelsFit: [...document.querySelectorAll("svg g")].slice(0, MOST_MEASURED).map(fits),
    fills: [".before .changed rect", ".after .changed rect", "rect"].map(fill),
    cases: document.querySelectorAll(".cases > details").length,
    limit: document.querySelector(".limit")?.getBBox().y,
    points: [...document.querySelectorAll("circle")].map((point) => point.cy.baseVal.value),
    drawn: [...document.querySelectorAll(".graphs text")].map((text) => text.firstChild.data),
  };
  document.body.textContent = `seen:${encodeURIComponent(JSON.stringify({ ...seen, page }))}:end`;
})();
