import { element, fill } from "../web/dom.js";
import { App } from "./app.js";
import { hasEmbeddedResults, openEmbedded } from "./data/embedded.js";
import { openServed } from "./data/served.js";
import { buildFrame } from "./frame.js";

fill(document.body, element("p", { class: "empty" }, "Loading the profile…"));
try {
    const app = new App(await (hasEmbeddedResults() ? openEmbedded() : openServed()));
    buildFrame(app);
    app.refresh();
} catch (failure) {
    const message = `The profile cannot be shown. ${failure}`;
    fill(document.body, element("p", { class: "notice failure", role: "alert" }, message));
    document.body.ariaBusy = "false";
}
