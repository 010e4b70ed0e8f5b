// An ordinary RabbitMQ client: node client.js ADDRESS send QUEUE BODY..., or node client.js ADDRESS take QUEUE COUNT
const amqp = require("amqplib");

(async () => {
  const [address, verb, queue, ...rest] = process.argv.slice(2);
  const connection = await amqp.connect(address);
  const channel = await connection.createConfirmChannel();
  await channel.assertQueue(queue);
  if (verb === "send") {
    for (const body of rest) channel.sendToQueue(queue, Buffer.from(body), { persistent: true, messageId: body });
    await channel.waitForConfirms();
  } else {
    const ids = new Set();
    await new Promise((done) =>
      channel.consume(queue, (message) => {
        const { messageId, headers } = message.properties;
        if (!ids.has(messageId)) console.log(JSON.stringify([headers["geeg-sender"], message.content.toString()]));
        channel.ack(message);
        if (ids.add(messageId).size === Number(rest[0])) done();
      }),
    );
  }
  await channel.close();
  await connection.close();
})();
