module.exports = (options) => require('./babel.cjs')(options)
