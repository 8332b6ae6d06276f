// Where the page starts.

import { h } from "./dom.js";
import { brand, showReport } from "./frame.js";
import { fetchReport, followHostAddress, followTheme } from "./host.js";
import { pipelineOf } from "./pipeline.js";
import { problemPage } from "./problems.js";

async function start() {
  followTheme();
  followHostAddress();
  const app = document.getElementById("app");
  let answer = await fetchReport();
  try {
    if (answer.report) return showReport(pipelineOf(answer), app);
  } catch (error) {
    console.error(error);
    answer = { problem: "damaged", message: "Parts of the report are missing." };
  }
  app.replaceChildren(h("header.top", brand()), problemPage(answer));
}

start();
