// The last line of the page's script calls this.

async function start() {
  followTheme();
  followHostAddress();
  const app = document.getElementById("app");
  let answer = await fetchAnswer();
  try {
    if (answer.report) return showEstate(estateOf(answer), app);
  } catch (error) {
    console.error(error);
    answer = { problem: "damaged", message: "Parts of the report are missing." };
  }
  app.replaceChildren(h("header.top", brand()), problemPage(answer));
}
