const router = require('express').Router();

router.post('/', (req, res) => res.status(201).location(`${req.baseUrl}/1`).json(req.body));

module.exports = router;
