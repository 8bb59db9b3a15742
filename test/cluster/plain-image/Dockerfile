FROM node:22-slim
COPY server.mjs /server.mjs
CMD ["node", "/server.mjs"]
