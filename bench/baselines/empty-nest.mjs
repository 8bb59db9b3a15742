// Nest on Fastify with Swagger UI, and nothing else.
import 'reflect-metadata';
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { DocumentBuilder, SwaggerModule } from '@nestjs/swagger';

class AppModule {}
Module({})(AppModule);

const app = await NestFactory.create(AppModule, new FastifyAdapter(), { logger: false });
SwaggerModule.setup('docs', app, SwaggerModule.createDocument(app, new DocumentBuilder().build()));
await app.listen(0, '127.0.0.1');
console.log(app.getHttpServer().address().port);
