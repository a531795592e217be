for (const box of document.querySelectorAll(".items")) {
  const form = box.querySelector("form"), more = box.querySelector("button"), page = 6;
  const items = [...box.querySelectorAll("li")].map(node => ({node, keys: JSON.parse(node.dataset.keys)}));
  let most = page;
  function show() {
    const chosen = [...form.querySelectorAll("select")].filter(each => each.value);
    const fitting = items.filter(item => chosen.every(each => item.keys[each.name].includes(each.value)));
    items.forEach(item => item.node.hidden = true);
    fitting.slice(0, most).forEach(item => item.node.hidden = false);
    const count = Math.min(most, fitting.length);
    form.querySelector("output").value = count ? `${count} of ${fitting.length} in the sample` : "None in the sample";
    more.hidden = count === fitting.length;
  }
  form.addEventListener("change", () => { most = page; show(); });
  more.addEventListener("click", () => { most += 3 * page; show(); });
  form.hidden = false;
  show();
}
