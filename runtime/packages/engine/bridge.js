// The engine's side of the bridge. `quickjs.py` describes the messages, and `values.py` the values.
(function (askHost) {
  "use strict";

  // Values

  const held = new Map(); // our objects that the runtime has a handle on, by that handle
  const handles = new Map(); // the reverse
  const proxies = new Map(); // weakly, our stand-ins for the runtime's objects, by their handles
  const hostHandles = new WeakMap(); // the reverse
  let handleCount = 0;

  function handleOf(value) {
    if (!handles.has(value)) {
      handles.set(value, handleCount);
      held.set(handleCount++, value);
    }
    return handles.get(value);
  }

  function isPlain(value) {
    const prototype = Object.getPrototypeOf(value);
    if (prototype !== Object.prototype && prototype !== null) return false;
    return Object.values(value).every(x => typeof x !== "function" || hostHandles.has(x));
  }

  function encode(value, open = []) {
    if (value === undefined) return ["undefined"];
    if (typeof value === "bigint") value = Number(value);
    if (typeof value === "number" && !(Number.isFinite(value) && !Object.is(value, -0))) {
      return ["number", Object.is(value, -0) ? "-0" : String(value)];
    }
    if (typeof value === "symbol") return String(value);
    if (value === null || (typeof value !== "object" && typeof value !== "function")) return value;
    if (hostHandles.has(value)) return ["host", hostHandles.get(value)];
    const isArray = Array.isArray(value) || (ArrayBuffer.isView(value) && "length" in value);
    if (open.includes(value) || !(isArray || isPlain(value))) return byHandle(value);
    open.push(value);
    const copy = isArray ? ["array"] : Object.create(null);
    if (isArray) for (let i = 0; i < value.length; i++) copy.push(encode(value[i], open));
    else for (const name in value) copy[name] = encode(value[name], open);
    open.pop();
    return copy;
  }

  function byHandle(value) {
    return [typeof value === "function" ? "function" : "object", handleOf(value)];
  }

  function decode(value) {
    if (value === null || typeof value !== "object") return value;
    if (!Array.isArray(value)) {
      for (const name in value) value[name] = decode(value[name]);
      return value;
    }
    const [tag, first, second] = value;
    if (tag === "array") return value.slice(1).map(decode);
    if (tag === "number") return Number(first);
    if (tag === "regexp") return new RegExp(first, second);
    if (tag === "held") return held.get(first);
    if (tag === "host") return proxyOf(first, second);
    return undefined;
  }

  function ask(action, ...args) {
    const [outcome, value] = JSON.parse(askHost(JSON.stringify([action, ...args.map(x => encode(x))])));
    if (outcome === "value") return decode(value);
    throw Object.assign(new Error(value.message), value);
  }

  function proxyOf(handle, isFunction) {
    let proxy = proxies.get(handle)?.deref();
    if (!proxy) {
      proxy = new Proxy(isFunction ? () => {} : {}, {
        get: (target, name) => {
          const isBuiltIn = typeof name === "symbol" || (name in target && name !== "length");
          return isBuiltIn ? target[name] : ask("member", proxy, name);
        },
        apply: (_, self, args) => ask("call", proxy, hostHandles.has(self) ? self : undefined, args),
        ownKeys: () => ask("keys", proxy),
        getOwnPropertyDescriptor: (_, name) => {
          const value = typeof name === "string" ? ask("member", proxy, name) : undefined;
          return value === undefined ? undefined : { value, enumerable: true, configurable: true };
        },
      });
      proxies.set(handle, new WeakRef(proxy));
      hostHandles.set(proxy, handle);
    }
    return proxy;
  }

  // What Node provides

  const modules = new Map();
  const resolved = new Map(); // by folder and name: a library's files mostly ask for the same few

  function load(file) {
    if (modules.has(file)) return modules.get(file).exports;
    const [text, folder] = ask("source", file);
    const module = { exports: {}, id: file, filename: file };
    const require = name => {
      const key = `${folder}\0${name}`;
      const found = resolved.get(key) ?? ask("resolve", name, folder);
      if (typeof found !== "string") return found;
      resolved.set(key, found);
      return load(found);
    };
    modules.set(file, module);
    try {
      if (file.endsWith(".json")) return (module.exports = JSON.parse(text));
      const wrapped = `(function (exports, require, module, __filename, __dirname) {${text}\n})`;
      (0, eval)(wrapped).call(module.exports, module.exports, require, module, file, folder);
      return module.exports;
    } catch (error) {
      modules.delete(file);
      throw error;
    }
  }

  globalThis.global = globalThis;
  for (const name of ["console", "process"]) {
    let value;
    Object.defineProperty(globalThis, name, {
      get: () => (value ??= ask("resolve", name, "")),
      set: given => { value = given; },
    });
  }
  Math.random = () => ask("random");
  const now = Date.now;
  Date.now = () => (ask("clock"), now());

  // Requests

  // Gives a test of whether a value has changed since. Text is slow, so numbers are only copied.
  function watched(value) {
    if (typeof value !== "object") return () => false;
    if (Array.isArray(value) && !hostHandles.has(value) && value.every(x => typeof x === "number")) {
      const copy = value.slice();
      return () => value.length !== copy.length || copy.some((x, i) => !Object.is(x, value[i]));
    }
    const text = JSON.stringify(encode(value));
    return () => JSON.stringify(encode(value)) !== text;
  }

  // A call also gives back each array or object among its arguments that it has changed.
  function watching(args, call) {
    const tests = args.map(watched), result = call(), changes = [];
    tests.forEach((hasChanged, i) => hasChanged() && changes.push([i, args[i]]));
    if (typeof result === "number" && !changes.length) return result;
    return [result, changes, typeof result === "object" ? args.indexOf(result) : -1];
  }

  // Makes a value anew from some numbers: `["leaf", i]` in its JSON stands for the one at i.
  function filler(data) {
    if (Array.isArray(data) && data[0] === "leaf") return numbers => numbers[data[1]];
    if (Array.isArray(data) && data[0] === "array") {
      const items = data.slice(1).map(filler);
      return numbers => items.map(fill => fill(numbers));
    }
    if (data === null || typeof data !== "object") return () => data;
    if (Array.isArray(data)) return () => decode(data);
    const names = Object.keys(data), fields = Object.values(data).map(filler);
    return numbers => {
      const made = {};
      for (let i = 0; i < names.length; i++) made[names[i]] = fields[i](numbers);
      return made;
    };
  }

  // Whether a value is still as `filler(data)` made it.
  function isIntact(value, data, numbers) {
    if (data === null || typeof data !== "object") return value === data;
    if (data[0] === "leaf" && Array.isArray(data)) return Object.is(value, numbers[data[1]]);
    if (!Array.isArray(data)) {
      for (const name in data) if (!isIntact(value?.[name], data[name], numbers)) return false;
      return Object.keys(value ?? 0).length === Object.keys(data).length;
    }
    if (data[0] !== "array") return data[0] === "regexp" || Object.is(value, decode(data));
    for (let i = 1; i < data.length; i++) if (!isIntact(value?.[i - 1], data[i], numbers)) return false;
    return value?.length === data.length - 1;
  }

  // It gives NaN if the call changes an argument, which leaves that step to the general path.
  function onNumbers(f, self, json) {
    const data = JSON.parse(json), fill = filler(data);
    return (...numbers) => {
      const args = fill(numbers), result = f.apply(self, args);
      return isIntact(args, data, numbers) ? result : NaN;
    };
  }

  // Forgets all that the runtime no longer holds, and says which of its objects are still held here.
  function sweep(inUse) {
    const kept = new Set(inUse);
    for (const [handle, value] of held) {
      if (!kept.has(handle)) held.delete(handle), handles.delete(value);
    }
    for (const [handle, proxy] of proxies) if (!proxy.deref()) proxies.delete(handle);
    return [...proxies.keys()];
  }

  const actions = {
    load,
    sweep,
    onNumbers,
    member: (target, name) => target[name],
    put: (target, name, value) => { target[name] = value; },
    keys: target => Object.keys(target),
    text: target => String(target),
    primitive: target => (typeof target.valueOf() === "object" ? String(target) : target.valueOf()),
    json: target => JSON.stringify(target),
    className: target => target.constructor?.name ?? "",
    elements: target => (Symbol.iterator in target ? [...target] : undefined),
    isClassOf: (target, value) => value instanceof target,
    call: (f, self, args) => watching(args, () => f.apply(self, args)),
    construct: (f, _, args) => watching(args, () => new f(...args)),
  };

  // A call on numbers comes as handles and numbers, and needs no text if it gives a number.
  return function serve(request, self, ...numbers) {
    try {
      if (typeof request === "number") {
        const result = held.get(request).apply(held.get(self), numbers);
        if (typeof result === "number" && result !== 0) return result;
        return JSON.stringify(["value", encode([result, [], -1])]);
      }
      const [action, ...args] = JSON.parse(request);
      const result = actions[action](...args.map(decode));
      return typeof result === "number" && result !== 0 ? result : JSON.stringify(["value", encode(result)]);
    } catch (error) {
      const { name = "Error", message = String(error), failure } = Object(error);
      return JSON.stringify(["thrown", { name: String(name), message: String(message), failure }]);
    }
  };
})
