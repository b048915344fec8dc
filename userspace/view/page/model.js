// The profile's numbers: its call tree, and the sums over a choice of threads and time.
// view/page_data.h gives their layout. Every node comes before its children, so a subtree is the
// run from a node up to its end.
/* exported Model */

class Model {
	static async read(profile, base64) {
		const text = atob(base64);
		const packed = new Uint8Array(text.length);
		for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
		const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
		return new Model(profile, new Uint8Array(await new Response(stream).arrayBuffer()));
	}

	constructor(profile, bytes) {
		let at = 0;
		const next = () => {
			let value = 0;
			let unit = 1;
			for (; bytes[at] > 127; unit *= 128) value += (bytes[at++] - 128) * unit;
			return value + bytes[at++] * unit;
		};
		this.profile = profile;
		this.readNodes(next);
		this.readTallies(next);
		this.self = new Float64Array(profile.nodes);
		this.total = new Float64Array(profile.nodes);
	}

	// A node is outermost if none above it has its label. Those count each sample once.
	readNodes(next) {
		const { nodes, labels, styles } = this.profile;
		const parent = (this.parent = new Int32Array(nodes));
		const end = (this.end = new Uint32Array(nodes).fill(nodes));
		const style = (this.style = new Uint32Array(nodes));
		const label = (this.label = new Uint32Array(nodes));
		const isOutermost = (this.isOutermost = new Uint8Array(nodes));
		const open = new Uint32Array(labels.length);
		const styleLabels = Uint32Array.from(styles, (entry) => entry[0]);
		for (let node = 0; node < nodes; node++) {
			let above = node - 1;
			for (let levels = next(); levels > 0 && node > 0; levels--) {
				end[above] = node;
				open[label[above]]--;
				above = parent[above];
			}
			parent[node] = above;
			style[node] = next();
			label[node] = styleLabels[style[node]];
			isOutermost[node] = open[label[node]]++ === 0;
		}
	}

	readTallies(next) {
		const { tallies, cells, threads, factor } = this.profile;
		const leaf = (this.leaf = new Uint32Array(tallies));
		const thread = (this.thread = new Uint32Array(tallies));
		const first = (this.first = new Uint32Array(tallies + 1));
		const whole = (this.whole = new Float64Array(tallies));
		const slot = (this.slot = new Uint16Array(cells));
		const weight = (this.weight = new Float64Array(cells));
		this.threadTotals = new Float64Array(threads.length);
		for (let tally = 0, cell = 0, node = 0; tally < tallies; tally++) {
			leaf[tally] = node += next();
			thread[tally] = next();
			for (first[tally + 1] = cell + next(); cell < first[tally + 1]; cell++) {
				slot[cell] = next();
				whole[tally] += weight[cell] = next() * factor;
			}
			this.threadTotals[thread[tally]] += whole[tally];
		}
	}

	// The range is [first slot, slot after the last], or null for all of the time.
	choose(isWanted, range) {
		const { self, total, parent, leaf, thread, first, whole, slot, weight } = this;
		const [from, until] = range || [0, 0];
		this.isWanted = isWanted;
		self.fill(0);
		for (let tally = 0; tally < leaf.length; tally++) {
			if (!isWanted[thread[tally]]) continue;
			let sum = range ? 0 : whole[tally];
			for (let cell = first[tally]; range && cell < first[tally + 1]; cell++)
				if (slot[cell] >= from && slot[cell] < until) sum += weight[cell];
			self[leaf[tally]] += sum;
		}
		total.set(self);
		for (let node = total.length - 1; node > 0; node--) total[parent[node]] += total[node];
	}

	// The weight in each slot of time, of the chosen threads; with marks, of those nodes alone.
	load(marks) {
		const { isWanted, leaf, thread, first, slot, weight } = this;
		const load = new Float64Array(this.profile.slots);
		for (let tally = 0; tally < leaf.length; tally++) {
			if (!isWanted[thread[tally]] || (marks && !marks[leaf[tally]])) continue;
			for (let cell = first[tally]; cell < first[tally + 1]; cell++)
				load[slot[cell]] += weight[cell];
		}
		return load;
	}

	// Marks every node that has a matching label, or has one above it.
	mark(isMatch) {
		const { label, end } = this;
		const marks = new Uint8Array(label.length);
		for (let node = 1; node < label.length; node = isMatch[label[node]] ? end[node] : node + 1)
			if (isMatch[label[node]]) marks.fill(1, node, end[node]);
		return marks;
	}

	markedTotal(marks) {
		const self = this.self;
		let sum = 0;
		for (let node = 0; node < self.length; node++) if (marks[node]) sum += self[node];
		return sum;
	}

	functions() {
		const { label, isOutermost } = this;
		const self = new Float64Array(this.profile.labels.length);
		const total = new Float64Array(self.length);
		for (let node = 1; node < label.length; node++) {
			self[label[node]] += this.self[node];
			if (isOutermost[node]) total[label[node]] += this.total[node];
		}
		return { self, total };
	}

	// Two maps from a label to its weight. Within each, a sample counts once for a label.
	neighbours(chosen) {
		const { label, parent, end, total } = this;
		const callers = new Map();
		const callees = new Map();
		const add = (sums, other, node) => {
			const sum = sums.get(other) || { weight: 0, counted: 0 };
			if (node < sum.counted || !total[node]) return;
			sums.set(other, { weight: sum.weight + total[node], counted: end[node] });
		};
		for (let node = 1; node < label.length; node++) {
			if (label[node] === chosen && parent[node]) add(callers, label[parent[node]], node);
			if (label[parent[node]] === chosen) add(callees, label[node], node);
		}
		return { callers, callees };
	}

	// A box is a frame of the graph. Its children are worked out when they are first drawn.
	root(isReversed) {
		const box = { node: 0, parent: null, depth: 0, start: 0, total: this.total[0], isReversed };
		if (!isReversed) return box;
		const leaves = [];
		for (let node = 1; node < this.self.length; node++) if (this.self[node]) leaves.push(node);
		return Object.assign(box, { leaves, next: leaves });
	}

	children(box) {
		if (box.children) return box.children;
		box.children = box.isReversed ? this.callersOf(box) : this.calleesOf(box);
		let start = box.start;
		for (const child of box.children) {
			Object.assign(child, { parent: box, depth: box.depth + 1, start });
			start += child.total;
		}
		return box.children;
	}

	calleesOf(box) {
		const { end, total } = this;
		const children = [];
		for (let node = box.node + 1; node < end[box.node]; node = end[node])
			if (total[node] > 0) children.push({ node, total: total[node] });
		return children;
	}

	// A reversed box has the leaves whose stacks it merges, and where each of them goes next.
	callersOf(box) {
		const { label, parent, self } = this;
		const byLabel = new Map();
		for (let i = 0; i < box.leaves.length; i++) {
			const node = box.next[i];
			if (!node) continue;
			let child = byLabel.get(label[node]);
			if (!child) {
				child = { node, total: 0, leaves: [], next: [], isReversed: true };
				byLabel.set(label[node], child);
			}
			child.total += self[box.leaves[i]];
			child.leaves.push(box.leaves[i]);
			child.next.push(parent[node]);
		}
		box.leaves = box.next = null;
		return [...byLabel.values()].sort((one, other) => other.total - one.total);
	}
}
