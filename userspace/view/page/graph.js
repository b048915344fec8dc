// The flame graph, on a canvas the size of its window, so that a deep one costs no more to draw.
/* global byId, themeColour, fitCanvas */
/* exported Graph */

const ROW = 18;
const MARGIN = 16;
const NARROWEST = 0.35;

class Graph {
	// The listener has zoom(box), and point(box, event) for the box in question or none.
	constructor(model, listener) {
		this.model = model;
		this.listener = listener;
		this.holder = byId("graph");
		this.canvas = this.holder.querySelector("canvas");
		this.isMatch = [];
		this.rows = [];
		this.holder.addEventListener("scroll", () => this.paint());
		this.holder.addEventListener("keydown", (event) => this.onKey(event));
		this.canvas.addEventListener("mousemove", (event) => this.point(this.boxAt(event), event));
		this.canvas.addEventListener("mouseleave", () => this.point(null));
		this.canvas.addEventListener("click", (event) => {
			if (this.boxAt(event)) listener.zoom(this.boxAt(event));
		});
		new ResizeObserver(() => this.zoomed && this.layOut()).observe(this.holder);
	}

	show(zoomed, isRootAtTop) {
		if (zoomed !== this.zoomed) this.cursor = null;
		if (zoomed === this.zoomed && isRootAtTop === this.isRootAtTop) return this.paint();
		this.zoomed = zoomed;
		this.isRootAtTop = isRootAtTop;
		this.layOut();
	}

	// The rows hold the zoomed box's callers, then all of it that is wide enough to see.
	layOut() {
		const { zoomed, holder } = this;
		this.width = holder.clientWidth - MARGIN - 6;
		this.scale = this.width / zoomed.total;
		this.rows = [];
		for (let box = zoomed.parent; box; box = box.parent) this.rows[box.depth] = [box];
		for (let row = [zoomed]; row.length; ) {
			const next = [];
			this.rows[row[0].depth] = row;
			for (const box of row)
				for (const child of this.model.children(box))
					if (child.total * this.scale >= NARROWEST) next.push(child);
			row = next;
		}
		this.height = Math.max(this.rows.length * ROW + MARGIN, holder.clientHeight);
		this.canvas.parentNode.style.height = this.height + "px";
		this.canvas.style.width = holder.clientWidth + "px";
		this.canvas.style.height = holder.clientHeight + "px";
		const passed = Math.max(zoomed.depth - 4, 0) * ROW;
		holder.scrollTop = this.isRootAtTop ? passed : this.height - passed - holder.clientHeight;
		this.paint();
	}

	// In the canvas's own pixels.
	placeOf(box) {
		const isCaller = box.depth < this.zoomed.depth;
		const down = MARGIN / 2 + box.depth * ROW;
		return {
			x: MARGIN + (isCaller ? 0 : (box.start - this.zoomed.start) * this.scale),
			y: (this.isRootAtTop ? down : this.height - down - ROW) - this.scrolled,
			width: isCaller ? this.width : box.total * this.scale,
		};
	}

	depthAt(y) {
		const down = y + this.scrolled;
		return Math.floor(((this.isRootAtTop ? down : this.height - down) - MARGIN / 2) / ROW);
	}

	boxAt(event) {
		return (this.rows[this.depthAt(event.offsetY)] || []).find((box) => {
			const { x, width } = this.placeOf(box);
			return event.offsetX >= x && event.offsetX < x + width;
		});
	}

	paint() {
		const { clientWidth, clientHeight } = this.holder;
		const context = fitCanvas(this.canvas, clientWidth, clientHeight);
		this.scrolled = this.holder.scrollTop;
		const depths = [this.depthAt(0), this.depthAt(clientHeight)].sort((a, b) => a - b);
		context.font = "12px " + themeColour("mono");
		this.character = context.measureText("m").width;
		this.matchColour = themeColour("match");
		for (const row of this.rows.slice(Math.max(depths[0], 0), depths[1] + 1))
			for (const box of row) this.paintBox(context, box);
		if (!this.cursor) return;
		const { x, y, width } = this.placeOf(this.cursor);
		context.globalAlpha = 1;
		context.lineWidth = 1.5;
		context.strokeStyle = themeColour("ink");
		context.strokeRect(x, y, Math.max(width - 1, 1), ROW - 1);
	}

	paintBox(context, box) {
		const { labels, styles } = this.model.profile;
		const [label, colour] = styles[this.model.style[box.node]];
		const { x, y, width } = this.placeOf(box);
		context.globalAlpha = box.depth < this.zoomed.depth ? 0.6 : 1;
		context.fillStyle = this.isMatch[label] ? this.matchColour : colour;
		context.fillRect(x, y, width > 3 ? width - 1 : width * 0.8, ROW - 1);
		const columns = Math.floor((width - 7) / this.character);
		if (columns < 3) return;
		context.globalAlpha = 1;
		context.fillStyle = "#1d1a16";
		context.fillText(Graph.fit(labels[label][0], columns), x + 3, y + ROW - 5, width - 6);
	}

	static fit(text, columns) {
		let used = 0;
		let fitting = "";
		for (const character of text) {
			used += character >= "\u3000" ? 2 : 1;
			if (used > columns) return fitting + "\u2026";
			if (used < columns) fitting += character;
		}
		return text;
	}

	point(box, event) {
		this.canvas.style.cursor = box ? "pointer" : "";
		this.listener.point(box, event);
		if (box === this.cursor) return;
		this.cursor = box;
		this.paint();
	}

	stepFrom(box, key) {
		const row = this.rows[box.depth];
		if (key === "ArrowLeft") return row[row.indexOf(box) - 1];
		if (key === "ArrowRight") return row[row.indexOf(box) + 1];
		if ((key === "ArrowUp") === this.isRootAtTop) return box.parent;
		const children = (this.rows[box.depth + 1] || []).filter((child) => child.parent === box);
		return children.sort((one, other) => other.total - one.total)[0];
	}

	onKey(event) {
		const from = this.cursor && this.rows[this.cursor.depth] ? this.cursor : this.zoomed;
		if (event.key === "Enter") this.listener.zoom(from);
		if (!event.key.startsWith("Arrow") || event.altKey) return;
		event.preventDefault();
		const box = this.stepFrom(from, event.key) || from;
		const { y } = this.placeOf(box);
		const below = y + 3 * ROW - this.holder.clientHeight;
		this.holder.scrollTop += y < 2 * ROW ? y - 2 * ROW : Math.max(below, 0);
		this.point(box);
	}
}
