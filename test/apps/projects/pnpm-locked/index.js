const { readdirSync } = require('node:fs');

module.exports = async () => ({
  version: require('ms/package.json').version,
  packages: readdirSync(`${__dirname}/node_modules`).filter((name) => !name.startsWith('.')),
});
