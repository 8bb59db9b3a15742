// Usage: nest-proxy.mjs UPSTREAM. Nest on Fastify, relaying everything through http-proxy-middleware.
import 'reflect-metadata';
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { createProxyMiddleware } from 'http-proxy-middleware';
import { Agent } from 'node:http';

class AppModule {}
Module({})(AppModule);

const app = await NestFactory.create(AppModule, new FastifyAdapter(), { logger: false, bodyParser: false });
app.use(createProxyMiddleware({ target: process.argv[2], agent: new Agent({ keepAlive: true }), xfwd: true }));
await app.listen(0, '127.0.0.1');
console.log(app.getHttpServer().address().port);
