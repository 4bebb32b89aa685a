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
      rows: texts("tbody th"),
      columns: texts("thead th").slice(1),
      cells: visible("td").length,
      faults: texts("#faults summary"),
      open: texts("#open summary"),
      count: texts("#faults output")[0],
    };
  }

  const fits = (box) => {
    const [frame, words] = [...box.children].map((part) => part.getBBox());
    return words.width > 0 && words.width < frame.width && words.height < frame.height;
  };
  const fill = (selector) => getComputedStyle(document.querySelector(selector)).fill;
  const page = {
    title: document.title,
    loads: document.querySelectorAll("img, link, iframe, [src], [href]").length,
    labelsFit: [...document.querySelectorAll("svg g")].map(fits),
    fills: [".before .changed rect", ".after .changed rect", "rect"].map(fill),
    drawn: [...document.querySelectorAll("svg text")].map((text) => text.firstChild.data),
  };
  document.body.textContent = `seen:${encodeURIComponent(JSON.stringify({ ...seen, page }))}:end`;
})();
