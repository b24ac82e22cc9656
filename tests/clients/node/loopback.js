// Keeps a program from any other host. Node's `fetch` and `ws` ignore the proxy variables.
import { Socket } from "node:net";

const { connect } = Socket.prototype;
Socket.prototype.connect = function (...given) {
  const [{ host }] = given.flat();
  if (host !== "127.0.0.1") throw new Error(`refused to connect to ${host}`);
  return connect.apply(this, given);
};
