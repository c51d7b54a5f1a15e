// The engine's Math.random has 32 bits, so a hundred thousand keys made with it would not all differ.

const coarse = Math.random;
const HIGH = 2 ** 21;

Math.random = () => (Math.floor(coarse() * HIGH) + coarse()) / HIGH;
