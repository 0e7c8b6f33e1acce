// Each part is a module of its own. `node_outputs.json` has what Node prints for it.

//# var is hoisted, and belongs to its function
console.log(x, f()); var x = 1; if (x) { var y = 2 } for (var i = 0; i < 3; i++) {}
function f() { return typeof x } console.log(x, y, i);
for (var j = 0; j < 2; j++) { if (j) { console.log(k + 1) } else { console.log(k + 1); var k = 5 } }

//# let and const belong to their block
let x = 1; { let x = 2; const y = x * 2; console.log(x, y) } console.log(x, typeof y);
for (let i = 0; i < 2; i++) { let z; console.log(z); z = i }
try { const c = 1; c = 2 } catch (e) { console.log(e.name) }

//# each iteration has its own let
var fs = [], gs = [], hs = [];
for (let i = 0; i < 3; i++) { fs.push(() => i); const d = i * 2; gs.push(() => () => d + i++) }
for (var j = 0; j < 3; j++) { hs.push(function () { return j }) }
console.log(gs.map(g => g()()), fs.map(f => f()), hs.map(h => h()));
var ks = []; for (const [k, v] of [[1, 2], [3, 4]]) ks.push(() => k + v); console.log(ks.map(k => k()));

//# operands are read from left to right
var a = 1; console.log(a + (a = 5), a++ + a++, a, [a, a--, a], --a * a);
var n = 0; function next() { return ++n } console.log(n + next(), n * next() - n);
var xs = [0, 0, 0], i = 0; xs[i++] = i++; xs[i] += i--; console.log(xs, i);
var s = '1'; s += 1; var t = '1'; t++; var u; u++; console.log(s, t, u, (s *= 2, s));

//# loops, labels and jumps
outer: for (var i = 0; i < 4; i++) { for (var j = 0; ; j++) { if (j > i) continue outer; if (i == 3) break outer; console.log(i, j) } }
var k = 0; do { k++; if (k < 3) continue; console.log('do', k) } while (k < 4);
while (k--) { switch (k) { case 2: continue; case 1: break; default: console.log('k', k) } console.log('after') }
block: { console.log(1); if (k) break block; console.log(2) }

//# switch falls through
function f(x) { var out = []; switch (x) { case 1: out.push('a'); default: out.push('d'); case 2: out.push('b'); break; case '3': out.push('c') } return out.join('') }
console.log([1, 2, 3, '3'].map(f));

//# for-in and for-of
var o = {b: 1, 2: 1, a: 1, 1: 1}; for (var k in o) { console.log(k); delete o.a }
for (k in ['x', 'y']) console.log(typeof k, k); for (k in null) console.log('never');
var queue = [1]; for (var q of queue) if (q < 4) queue.push(q + 1); console.log(queue);
for (const c of 'a😀') console.log(c); for (const [i, x] of ['p', 'q'].entries()) console.log(i, x);

//# try, catch and finally
function f(x) { try { if (x) throw {code: x}; return 'fine' } catch (e) { return e.code } finally { console.log('last') } }
console.log(f(0), f(7));
function g() { for (var i = 0; i < 3; i++) { try { if (i == 1) continue; if (i == 2) break } finally { console.log('i', i) } } try { throw 1 } finally { return i } }
console.log(g());
for (const bad of [() => null.x, () => nowhere, () => (void 0)(), () => ({}).f(), () => JSON.parse('{'), () => { throw new RangeError('r') }])
  try { bad() } catch (e) { console.log(e.name, e instanceof Error) }
try { throw 1 } catch { console.log('no name') } try { throw new Error('m') } catch ({message}) { console.log(message) }

//# errors
class Mine extends Error { constructor(m, n) { super(m); this.name = 'Mine'; this.n = n } }
var e = new Mine('bad', 2); console.log(e.message, e.n, '' + e, e instanceof Mine, e instanceof Error, e instanceof TypeError);
console.log(String(TypeError('t')), Object.keys(new Error('x')), JSON.stringify(e));

//# this, new and prototypes
function Point(x) { this.x = x } Point.prototype.twice = function () { return 2 * this.x }; Point.origin = 0;
function Named(x, name) { Point.call(this, x); this.name = name }
Named.prototype = Object.create(Point.prototype); Named.prototype.constructor = Named;
Named.prototype.toString = function () { return this.name + '@' + this.twice() };
var p = new Named(2, 'p'); console.log(p, `${p}`, p instanceof Point, p.constructor === Named, 'twice' in p, p.hasOwnProperty('twice'), Point.origin);
for (var k in new Point(1)) console.log(k); console.log(JSON.stringify([p]), Object.keys(p), Point.name, Named.length);
function Other() { return {made: true} } console.log(new Other(), new Other() instanceof Other, [].constructor === Array, [] instanceof Array, p instanceof Object);
function Literal() {} Literal.prototype = {get5() { return 5 + this.n }, n: 1}; console.log(new Literal().get5());

//# this follows the call
var o = {n: 1, get() { return this.n }, later() { return [1, 2].map(x => x + this.n) }, toJSON() { return 'n' + this.n }, valueOf() { return 7 }};
console.log(o.get(), o['get'](), o.get.call({n: 2}), o.get.apply({n: 3}), o.get.bind({n: 4})(), o.later(), o.get(...[]));
console.log([1].map(function (x) { return x + this.n }, o), JSON.stringify({o}), o * 2, o + 1, this === module.exports);

//# classes
class Shape { static count = 0; sides = 0; constructor(name) { this.name = name; Shape.count++ } get label() { return this.name + this.sides } set label(x) { this.name = x } area() { return 0 } static make() { return new this('made') } }
class Square extends Shape { sides = 4; constructor(s) { super('square'); this.s = s } area() { return super.area() + this.s ** 2 } static make() { return [super.make()] } }
class Tile extends Square {}
var t = new Tile(3); t.label = 'tile'; console.log(t, t.label, t.area(), Shape.make(), Tile.make(), Shape.count, Object.keys(t));
try { Shape() } catch (e) { console.log(e.name) } var K = class { m() { return 1 } }; console.log(K.name, new K().m(), new K());

//# accessors and descriptors
var o = {a: 1, get b() { return this.a + 1 }, set b(x) { this.a = x }}; o.b = 5; console.log(o.a, o.b, JSON.stringify(o), {...o});
function P() {} Object.defineProperty(P.prototype, 'two', {get: function () { return 2 }}); console.log(new P().two);
var f = function () {}; Object.defineProperty(f, 'name', {value: 'mine'}); console.log(f.name, f, Object.getPrototypeOf(new P()) === P.prototype);

//# arguments, defaults and rest
function f(a, b) { return [arguments.length, a, b, Array.prototype.slice.call(arguments, 1), (() => arguments[0])()] } console.log(f(), f(1, 2, 3));
function g(a, b = a + 1, {c, d: [e] = [9]} = {}, ...rest) { rest.push(0); return [a, b, c, e, rest] } console.log(g(1), g(1, null, {c: 3, d: 'xy'}, 5));
var fact = function self(n) { return n ? n * self(n - 1) : 1 }; console.log(fact(5), typeof self, Math.max(...[1, 3], 2));

//# destructuring
var a = 1, b = 2, o = {}; [a, b] = [b, a]; [o.x, , o.y = 5, ...o.z] = [1, 2, undefined, 4, 5]; console.log(a, b, o);
var {x, ['y']: why, ...others} = o; ({a, b = 0} = {a: x}); console.log(x, why, others, a, b);

//# arrays grow, shrink and take names
var xs = []; xs[0] = 1; xs[1] = 2; xs['2'] = 3; xs.length = 2; console.log(xs, new Array(3).fill(0), [...Array(3).keys()], new Array(1, 2));
var byName = []; byName['a'] = 1; byName.b = 2; console.log(byName.a, byName.length, Object.keys(byName), 'b' in byName, byName.c);
Array.prototype.total = function () { return this.reduce((a, b) => a + b, 0) }; console.log([1, 2].total());
var grid = Array.from({length: 2}, () => [0, 0]); grid[0][1] = 5; console.log(grid, Array.from(new Float64Array(2)));

//# Map and Set
var key = {}, m = new Map([['a', 1]]); m.set(key, 2).set(NaN, 3).set(1, 4).set(true, 5); console.log(m, m.size, m.get(key), m.get({}), m.has(NaN), m.delete('a'), m.delete('a'));
console.log([...m.values()], m.keys().next().value, Array.from(m)[1]); m.forEach((v, k) => console.log(k, v));
var s = new Set('aab'); for (var x of s) if (x.length < 2) s.add(x + x); console.log(s, new Set(), s instanceof Set, JSON.stringify(s));

//# Date
var d = new Date('2020-02-29T12:30:15.250Z'); console.log(d, d.getTime(), d.getUTCDay(), d.getUTCMonth(), new Date(86400000) - new Date(0), JSON.stringify([d]), new Date('2020-01-02').toISOString());
console.log(new Date(2021, 11, 32).getFullYear(), new Date() >= d, typeof Date.now(), new Date('nonsense').getTime());

//# globals
made = 1; for (counter = 0; counter < 2; counter++) made += counter; global.other = 3; console.log(global.made, other, counter, typeof window, typeof document, typeof missing, typeof require);
console.log(eval('1 + other'), Object.prototype.toString.call([]), Object.prototype.hasOwnProperty.call({a: 1}, 'a'), encodeURIComponent('a b/é'));

//# newer operators
var o = {a: {f() { return this.n }, n: 1_000}}, n = 0; console.log(o.b?.c, o.a?.f(), o.a.g?.(), o.z ?? n++, n ?? 5, delete o.a, o);

//# path
var path = require('path');
for (var p of ['a/b.tar.gz', '/a/b/', '.rc', 'a//b/../c.', '', '/']) console.log(path.basename(p), path.dirname(p), path.extname(p), path.normalize(p), path.isAbsolute(p));
console.log(path.join('a', '', '../b/', '/c'), path.resolve('/a', 'b', '..', 'c'), path.relative('/a/b', '/a/c'), path.basename('x.csv', '.csv'), path.parse('/a/b.c'));

//# fs
var fs = require('node:fs'); fs.mkdirSync('out/deep', {recursive: true}); fs.writeFileSync('out/a.txt', 'é\n'); fs.appendFileSync('out/a.txt', 'two\n');
var fd = fs.openSync('out/b.txt', 'w'); console.log(fs.writeSync(fd, 'é,'), typeof fd); fs.appendFileSync(fd, 'x'); fs.closeSync(fd); fs.writeFileSync('out/b.txt', '!', {flag: 'a'});
console.log(fs.readFileSync('out/a.txt').toString().split('\n'), fs.readFileSync('out/b.txt', 'utf8'), fs.readdirSync('out'), fs.statSync('out/deep').isDirectory());
fs.renameSync('out/b.txt', 'out/c.txt'); fs.unlinkSync('out/a.txt'); console.log(fs.existsSync('out/a.txt'), fs.existsSync('out/c.txt'));
for (var bad of [() => fs.readFileSync('none'), () => fs.mkdirSync('out'), () => require('./none')]) try { bad() } catch (e) { console.log(e.code) }

//# util and assert
var util = require('util'), assert = require('assert'); console.log(util.format('%s=%d', 'a', 2), util.inspect({a: {b: {c: {d: 1}}}}, {depth: null}));
function A() {} A.prototype.one = () => 1; function B() {} util.inherits(B, A); console.log(new B().one(), new B() instanceof A);
assert(true); assert.deepEqual([1], [1]); try { assert.equal(1, 2) } catch (e) { console.log(e.name) }

//# lodash
var _ = require('lodash'); console.log(_([1, 2, 3]).map(x => x * 2).filter(x => x > 2).value(), _([1, 2]).reduce((a, b) => a + b), _([1, 2]).map(x => x + 1).sum(), _.chain([3]).head().value());
console.log(_.flatten([1, [2, [3]]]), require('lodash/sum')([1, 2]), _.bind(function (x) { return this.n + x }, {n: 1})(2));

//# underscore
var _ = require('underscore'), rows = [{n: 2, k: 'a'}, {n: 3, k: 'a'}, {n: 1, k: 'b'}];
console.log(_.flatten([1, [2, [3]]]), _.flatten([1, [2, [3]]], true), _.max(rows, r => r.n), _.min(rows, 'n'), _.max([]), _.first([1, 2, 3], 2), _.last([1, 2, 3], 2), _.rest([1, 2, 3]), _.initial([1, 2, 3], 2));
console.log(_.uniq(rows, r => r.k), _.pluck(rows, 'n'), _.mapObject({a: 1}, x => x + 1), _.pick({a: 1, b: 2}, x => x > 1), _.map([[1, 2], [3]], _.first), _([1, 2]).map(x => x + 1), _.chain([[1, [2]]]).flatten().value());
_.each([1, 2], x => { console.log(x); return false }); console.log(_.compose(x => x + 1, x => x * 2)(3), _.object(['a'], [1]), _.contains([1], 1), _.range(3));

//# lodash that changes things
var _ = require('lodash'), xs = [5, 6, 7], o = {a: {b: 1, c: 2}}; console.log(_.pullAt(xs, 0, [2]), xs, _.unset(o, 'a.b'), _.unset(o, 'x.y'), o);
console.log(_.transform({a: 1, b: 2, c: 3}, (out, v, k) => { out[v] = k; return v < 2 }), _.curry((a, b, c) => [a, b, c])(1)(2, 3), _([1]).tap(x => x.push(2)).thru(x => [x]).value());
var add = (a, b) => typeof a == 'number' ? a + b : undefined; console.log(_.assignWith({a: 1}, {a: 2, b: 3}, add), _.mergeWith({a: {n: 1}}, {a: {n: 2}, b: [{c: 1}]}, add));
_.forEachRight([1, 2, 3], (x, i) => { console.log(x, i); return i > 1 });
class Box { constructor() { this.xs = [1]; this.m = new Map([[1, [2]]]) } } var box = new Box(), deep = _.cloneDeep(box), flat = _.clone(box); deep.xs.push(2); deep.m.get(1).push(3); flat.xs = 0; console.log(box, deep.xs, deep.m, deep instanceof Box);

//# what modules test for
console.log(!module.parent === (require.main === module), Function('a', 'return a + 1')(1), Function('return this')() === global, Object('a').length, new Object(), ({}).constructor.name, [].constructor.name);
var fs = require('fs'); fs.writeFileSync('rows', 'é\r\nb\rc'); console.log([fs.readFileSync('rows', 'utf8'), fs.readFileSync('rows', {encoding: 'latin1'})]);
var re = /\d/g; re.exec('1 2'); re.lastIndex = 0; console.log(re.exec('1 2')[0]);
var runs = /a*/g, run, starts = []; while ((run = runs.exec('baab'))) { starts.push(run.index); if (!run[0]) runs.lastIndex++; } console.log(starts);
