// What the parts of the page share. Names only ever reach it as text nodes, or on a canvas.
/* exported byId, create, percent, counts, themeColour, fitCanvas */

const byId = (id) => document.getElementById(id);
const percent = (part, whole) => (whole ? (100 * part) / whole : 0).toFixed(2) + "%";
const counts = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });

function create(parent, name, text) {
	const element = document.createElement(name);
	if (text) element.textContent = text;
	return parent.appendChild(element);
}

function themeColour(name) {
	return getComputedStyle(document.documentElement).getPropertyValue("--" + name);
}

// Returns the canvas's context, cleared, in the page's pixels.
function fitCanvas(canvas, width, height) {
	const ratio = window.devicePixelRatio;
	const context = canvas.getContext("2d");
	const [across, down] = [Math.round(width * ratio), Math.round(height * ratio)];
	if (canvas.width !== across || canvas.height !== down) {
		canvas.width = across;
		canvas.height = down;
	}
	context.setTransform(ratio, 0, 0, ratio, 0, 0);
	context.clearRect(0, 0, width, height);
	return context;
}
