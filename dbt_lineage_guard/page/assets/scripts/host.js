// What differs when Airflow serves the page: where the report comes from, the links out, and the theme.

import { addressOf } from "./address.js";
import { h } from "./dom.js";
import { HIDDEN_DAG } from "./words.js";

/** @import { Report } from "./report_types.js" */

/**
 * @typedef {object} Answer It has `report` or `problem`.
 * @property {Report} [report]
 * @property {number} [airflow] Its major version.
 * @property {string | null} [airflowUrl]
 * @property {number | null} [age_seconds]
 * @property {number | null} [max_age_seconds]
 * @property {"missing" | "unreadable" | "damaged" | "newer" | "login" | "server"} [problem]
 * @property {string} [message]
 */

const THEME_KEY = "lineage-guard-theme";

function isInAFile() {
  return document.getElementById("relationships") || document.getElementById("report");
}

/** Airflow's own window, when the page is in its frame. */
export function hostWindow() {
  return window.frameElement && !isInAFile() ? window.parent : null;
}

/**
 * Reads or writes the browser's storage, which is refused in some frames and for some files.
 * @param {string} key
 * @param {string} [value]
 */
function stored(key, value) {
  try {
    if (value !== undefined) localStorage.setItem(key, value);
    return localStorage.getItem(key);
  } catch {
    return null;
  }
}

/**
 * The report, or why there is none.
 * @returns {Promise<Answer>}
 */
export async function fetchReport() {
  if (isInAFile()) return reportFromFile();
  // Before 3.1.1, Airflow 3 keeps the login in the browser's storage, and not in a cookie.
  const token = stored("token");
  /** @param {HeadersInit} headers */
  const ask = (headers) => fetch("report", { headers, redirect: "manual" });
  try {
    let response = await ask(token ? { Authorization: `Bearer ${token}` } : {});
    if (token && [401, 403].includes(response.status)) response = await ask({});
    if (response.type === "opaqueredirect" || [401, 403].includes(response.status)) return { problem: "login" };
    if (!response.ok) return { problem: "server", message: `Airflow answered with status ${response.status}.` };
    return { ...(await response.json()), airflowUrl: new URL("..", location.href).href.slice(0, -1) };
  } catch {
    return { problem: "server", message: "Airflow's answer did not arrive, or was cut off." };
  }
}

/** @param {string} id */
async function unpacked(id) {
  const packed = document.getElementById(id).textContent;
  const bytes = Uint8Array.fromBase64?.(packed) ?? Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).json();
}

/**
 * Adds the relationships to the report. In a file, they are kept apart until they are needed.
 * @param {Report} report
 */
export async function readRelationships(report) {
  if (!document.getElementById("relationships")) return;
  report.relationships = await unpacked("relationships");
  document.getElementById("relationships")?.remove();
}

/** @returns {Promise<Answer>} */
async function reportFromFile() {
  try {
    const report = await unpacked("report");
    return {
      report,
      airflow: report.airflow,
      airflowUrl: /^https?:\/\//.test(report.airflow_url) ? report.airflow_url : null,
      // The file's own date would be that of its download.
      age_seconds: report.created_at ? Math.max(0, (Date.now() - Date.parse(report.created_at)) / 1000) : null,
    };
  } catch {
    return { problem: "damaged", message: "The report in this file is cut off." };
  }
}

/**
 * @param {Answer} answer
 * @param {string} dag
 * @param {string} [task]
 */
export function airflowLink({ airflow, airflowUrl }, dag, task) {
  if (!airflowUrl || dag === HIDDEN_DAG) return null;
  const ofTask = airflow === 2 ? "/grid?task_id=" : "/tasks/";
  const href = `${airflowUrl}/dags/${encodeURIComponent(dag)}${task ? ofTask + encodeURIComponent(task) : ""}`;
  // Airflow 3 does not let a frame load another page in its window, but its router follows the history.
  /** @param {MouseEvent} event */
  function route(event) {
    const host = hostWindow();
    if (!host || airflow === 2 || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    host.history.pushState(null, "", href);
    host.dispatchEvent(new PopStateEvent("popstate"));
  }
  return h("a.outward", { href, target: "_top", click: route, title: `Open ${task ?? dag} in Airflow` }, "Airflow ↗");
}

/** Keeps the state in Airflow's address bar, for reloads and pasted links. A DAG's tab starts on that DAG. */
export function followHostAddress() {
  const host = hostWindow();
  const dag = new URLSearchParams(location.search).get("dag");
  if (!location.hash) history.replaceState(null, "", host?.location.hash || addressOf({ dag }));
  addEventListener("hashchange", () => host?.history.replaceState(host.history.state, "", shareableAddress()));
}

export function shareableAddress() {
  return new URL(location.hash, (hostWindow() ?? window).location.href).href;
}

/** In a frame the theme is Airflow's. Airflow 2 darkens its whole window with a filter, this page included. */
export function followTheme() {
  const host = hostWindow()?.document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  function apply() {
    const own = stored(THEME_KEY) ?? (system.matches ? "dark" : "light");
    document.documentElement.dataset.theme = host ? (host.classList.contains("dark") ? "dark" : "light") : own;
  }
  apply();
  system.addEventListener("change", apply);
  if (host) new MutationObserver(apply).observe(host, { attributeFilter: ["class"] });
}

export function switchTheme() {
  const root = document.documentElement.dataset;
  root.theme = root.theme === "dark" ? "light" : "dark";
  stored(THEME_KEY, root.theme);
}
