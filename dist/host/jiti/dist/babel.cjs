module.exports = (options) => require('./compiler.cjs')(options)
